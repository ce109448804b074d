// The browser of texts, which builds on texts.js.
// evaluation/report/text_browser.py writes its data: classes, methods and texts. A text has
//   segments  each a list of pieces: a string between units, or a pair of a string and its unit
//   outputs   the model's, by column, for the classes that are explained, predicted or true
//   scores    for each method, float32 in base64, or null; `curves` likewise, by the number of units removed
// The address holds the filters, the page and the open texts, so that reloading and a copied link keep them.
const TEXTS_PER_PAGE = 15;
// A text with more units than this shows its methods in columns, and does not open by itself.
const LONG_TEXT_UNITS = 60;
// How many characters of a closed text are visible.
const PREVIEW_CHARS = 110;
// In place of a unit's number: past the model's length limit, as in highlighting.py.
const UNSEEN = -1;
const FILTER_IDS = ["search", "match", "class", "outcome"];
// Where the deletion curves lie in their SVG of 320 by 172.
const PLOT = { left: 44, width: 266, bottom: 150, height: 140 };

const { classes, colours, methods, texts, regression } = readData("data");
const controls = document.querySelector(".controls");
const statusLine = byId("status");
const textList = byId("texts");
let pageIndex = 0;
let searchExpression = null;

// Elements and values

function svg(tag, attributes, ...children) {
  return fillElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function unpackFloats(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Float32Array(bytes.buffer);
}

// Three significant digits.
function formatNumber(value) {
  if (value && Math.abs(value) < 1e-3) return value.toExponential(2);
  return String(Number(value.toPrecision(3)));
}

const pieceText = (piece) => (Array.isArray(piece) ? piece[0] : piece);
const joinPieces = (pieces) => pieces.map(pieceText).join("");
const joinSegments = (text) => text.segments.map(joinPieces).join(" ‖ ");

// The [start, end] of every match of the search in a string.
function findMatches(string) {
  if (!searchExpression) return [];
  return Array.from(string.matchAll(searchExpression), (match) => [match.index, match.index + match[0].length]);
}

// An open text

// One segment as a paragraph, with each unit shaded by its score.
function renderSegment(text, pieces, scores, signed) {
  const largestScore = scores.reduce((largest, score) => Math.max(largest, Math.abs(score)), 0) || 1;
  const matches = findMatches(joinPieces(pieces));
  const firstUnit = pieces.find(Array.isArray);
  let offset = 0;
  const children = pieces.map((piece) => {
    offset += pieceText(piece).length;
    if (!Array.isArray(piece)) return piece;
    const [word, unit] = piece;
    if (unit === UNSEEN) return element("span", { class: "unseen", title: "Past the model's length limit" }, word);
    const score = scores[unit];
    const direction = score < 0 ? "opposes" : "supports";
    const shade = element("span", {
      class: `shade ${signed ? direction : "matters"}`,
      style: `--strength:${(Math.abs(score) / largestScore).toFixed(2)}`,
      // Tab reaches a paragraph's first word, and the arrow keys the rest.
      tabindex: piece === firstUnit ? 0 : -1,
      "data-unit": unit,
      "data-score": (signed && score >= 0 ? "+" : "") + formatNumber(score),
    }, word);
    shade.classList.toggle("match", matches.some(([start, end]) => start < offset && offset - word.length < end));
    shade.classList.toggle("planted", text.planted.includes(unit));
    return shade;
  });
  const [supporting, opposing] = colours[text.target];
  const style = `--supports:${supporting};--opposes:${opposing}`;
  return element("p", { class: opposing ? "words" : "words alone", dir: "auto", style }, children);
}

function renderMethod(text, method, packedScores) {
  const scores = unpackFloats(packedScores);
  const name = element("b", {}, element("i", {}, method.glyph), element("bdi", {}, method.name));
  const paragraphs = text.segments.map((segment) => renderSegment(text, segment, scores, method.signed));
  return element("div", { class: "method", style: `--colour:${method.colour}` },
    element("p", "name", name),
    element("div", {}, paragraphs));
}

// Each curve has a method, and the model's outputs by the number of units removed.
function plotCurves(curves, title) {
  const allOutputs = curves.flatMap(({ outputs }) => [...outputs]);
  const low = regression ? Math.min(...allOutputs) : 0;
  const high = regression ? Math.max(...allOutputs) : 1;
  const maxRemoved = curves[0].outputs.length - 1;
  const x = (removed) => PLOT.left + (PLOT.width * removed) / maxRemoved;
  const y = (output) => PLOT.bottom - (PLOT.height * (output - low)) / (high - low || 1);

  const yAxis = [low, (low + high) / 2, high].flatMap((output) => [
    svg("line", { x1: x(0), x2: x(maxRemoved), y1: y(output), y2: y(output) }),
    svg("text", { x: PLOT.left - 6, y: y(output) + 4, "text-anchor": "end" }, formatNumber(output)),
  ]);
  const xAxis = [[0, "0"], [maxRemoved / 2, "Units removed"], [maxRemoved, String(maxRemoved)]].map(([removed, label]) =>
    svg("text", { x: x(removed), y: PLOT.bottom + 16, "text-anchor": "middle" }, label));
  const lines = curves.map(({ method, outputs }) => {
    const points = Array.from(outputs, (output, removed) => `${x(removed)},${y(output)}`).join(" ");
    const attributes = { points, stroke: method.colour, "stroke-dasharray": method.dashed ? "4 3" : "none" };
    return svg("polyline", attributes, svg("title", {}, method.name));
  });
  return svg("svg", { viewBox: "0 0 320 172", role: "img", "aria-label": title }, yAxis, xAxis, lines);
}

function renderDeletionCurves(text) {
  const curves = methods.flatMap((method, index) =>
    text.curves[index] ? { method, outputs: unpackFloats(text.curves[index]) } : []);
  if (!curves.length) return null;
  const target = regression ? "The model's value" : `The probability of ${classes[text.target]}`;
  const title = `${target} as each method's top units are removed from text #${text.row}.`;
  const legend = curves.map(({ method }) => {
    const swatch = element("i", { style: `color:${method.colour}` }, method.dashed ? "– –" : "━━");
    return element("span", {}, swatch, element("bdi", {}, method.name));
  });
  return element("figure", "curve",
    plotCurves(curves, title),
    element("p", "legend", legend),
    element("figcaption", "quiet", title));
}

function renderExplanations(text) {
  const cards = methods.map((method, index) => text.scores[index] && renderMethod(text, method, text.scores[index]));
  const curves = renderDeletionCurves(text);
  if (text.size > LONG_TEXT_UNITS) return element("div", "opened long", cards, curves);
  return element("div", "opened short", element("div", {}, cards), curves);
}

// The list of texts

// The string's beginning or, in a search, the stretch around its first match.
function renderPreview(string) {
  const [start, end] = findMatches(string)[0] ?? [0, 0];
  const hasMatch = end > 0;
  const charsPerSide = hasMatch ? PREVIEW_CHARS / 2 : PREVIEW_CHARS;
  const before = Array.from(string.slice(0, start));
  const after = Array.from(string.slice(end));
  return [
    (before.length > charsPerSide ? "…" : "") + before.slice(-charsPerSide).join(""),
    hasMatch && element("mark", {}, string.slice(start, end)),
    after.slice(0, charsPerSide).join("") + (after.length > charsPerSide ? "…" : ""),
  ];
}

// Classes with the model's probability for each, after a word that says what they are.
function renderClasses(text, meaning, columns, attributes) {
  const names = columns.flatMap((column, index) =>
    [index > 0 && ", ", element("bdi", {}, classes[column]), `: ${text.outputs[column].toFixed(3)}`]);
  return element("span", { class: "tag", ...attributes }, `${meaning} `, names.length ? names : "none");
}

function renderOutcome(text) {
  if (regression) return element("span", "tag", `value: ${formatNumber(text.outputs[text.target])}`);
  const tinted = { style: `--tint:${colours[text.target][0]}` };
  const explainsPrediction = text.predicted.length === 1 && text.predicted[0] === text.target;
  return [
    text.outcome === "wrong" && renderClasses(text, "true", text.label, "tag wrong"),
    renderClasses(text, "predicted", text.predicted, explainsPrediction ? tinted : {}),
    !explainsPrediction && renderClasses(text, "explained", [text.target], tinted),
  ];
}

function renderEntry(text, isOpen) {
  const summary = element("summary", {},
    element("span", "quiet", `#${text.row}`),
    element("span", { class: "opening", dir: "auto" }, renderPreview(joinSegments(text))),
    text.cut && element("span", "quiet", "cut"),
    renderOutcome(text));
  const entry = element("details", { class: "text", "data-row": text.row }, summary);
  // The explanations are built when the entry first opens. page.html also calls `fill`, before printing.
  entry.fill = () => {
    if (entry.open && entry.children.length === 1) entry.append(renderExplanations(text));
  };
  entry.addEventListener("toggle", entry.fill);
  // A click opens the text only after its listeners have run.
  summary.addEventListener("click", () => setTimeout(saveToAddress));
  entry.open = isOpen;
  entry.fill();
  return entry;
}

// The texts that pass the filters.
function selectTexts() {
  const [search, match, column, outcome] = FILTER_IDS.map((id) => byId(id).value);
  searchExpression = compileSearch(search, match === "words");
  return texts.filter((text) => {
    if (column && !text.predicted.includes(Number(column))) return false;
    if (outcome && text.outcome !== outcome) return false;
    return isFound(searchExpression, [joinSegments(text)]);
  });
}

const showPage = pager([statusLine, byId("previous"), byId("next")], {
  size: TEXTS_PER_PAGE,
  noun: "text",
  draw(shown, index) {
    pageIndex = index;
    // The first text opens, unless it is so long that it would push the others off the screen.
    const startsOpen = (text) => text === shown[0] && (text.size <= LONG_TEXT_UNITS || shown.length === 1);
    textList.replaceChildren(...shown.map((text) => renderEntry(text, startsOpen(text))));
  },
  afterTurn() {
    saveToAddress();
    controls.scrollIntoView();
    // The button is now far below the screen, and may be disabled.
    textList.querySelector("summary").focus();
  },
});

// The address

const readAddress = () => new URLSearchParams(location.hash.slice(1));

function saveToAddress() {
  const state = new URLSearchParams();
  for (const id of FILTER_IDS) if (byId(id).value) state.set(id, byId(id).value);
  if (pageIndex) state.set("page", pageIndex + 1);
  const openRows = Array.from(textList.querySelectorAll(".text[open]"), (entry) => entry.dataset.row);
  state.set("text", openRows.join(" "));
  history.replaceState(null, "", `#${state}`);
}

function restoreFromAddress() {
  const state = readAddress();
  for (const id of FILTER_IDS) byId(id).value = state.get(id) ?? "";
  // A menu that lacks the address's value falls back to its first option.
  for (const menu of controls.querySelectorAll("select")) menu.selectedIndex = Math.max(menu.selectedIndex, 0);
  const pageNumber = parseInt(state.get("page"), 10) || 1;
  showPage(selectTexts(), pageNumber - 1);
  if (!state.has("text")) return;
  const openRows = state.get("text").split(" ");
  for (const entry of textList.children) Object.assign(entry, { open: openRows.includes(entry.dataset.row) }).fill();
  (textList.querySelector(".text[open]") ?? statusLine).scrollIntoView();
}

// Events

// The unit under the pointer or in focus shows its score under every method.
function highlightSameUnit({ target }) {
  for (const twin of document.querySelectorAll(".twin")) twin.classList.remove("twin");
  if (target.dataset.unit === undefined) return;
  const twins = target.closest(".opened").querySelectorAll(`[data-unit="${target.dataset.unit}"]`);
  for (const twin of twins) twin.classList.add("twin");
}

function focusNeighbouringUnit({ key, target }) {
  if (target.dataset.unit === undefined || !["ArrowLeft", "ArrowRight"].includes(key)) return;
  const forwardKey = getComputedStyle(target).direction === "ltr" ? "ArrowRight" : "ArrowLeft";
  const neighbour = key === forwardKey ? target.nextElementSibling : target.previousElementSibling;
  neighbour?.focus();
}

controls.addEventListener("input", () => {
  showPage(selectTexts());
  saveToAddress();
});
textList.addEventListener("focusin", highlightSameUnit);
textList.addEventListener("keydown", focusNeighbouringUnit);
document.addEventListener("mouseover", highlightSameUnit);
// A link to a section leaves the list as it is.
addEventListener("hashchange", () => readAddress().has("text") && restoreFromAddress());
restoreFromAddress();
