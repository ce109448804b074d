// The browser of texts. evaluation/report/text_browser.py writes its data: classes, methods and texts. A text has
//   segments  each with its text and marks: for every marked stretch, the gap before it, its length and its unit
//   outputs   the model's, by column, for the classes that are explained, predicted or true
//   scores    for each method, float32 in base64, or null; `curves` likewise, by the number of units removed
// The address holds the filters, the page and the open texts, so that reloading and a copied link keep them.
// Users' text only ever enters the page as text nodes.
"use strict";
const TEXTS_PER_PAGE = 15;
// A text with more units than this shows its methods in columns, and does not open by itself.
const LONG_TEXT_UNITS = 60;
// How many characters of a closed text are visible.
const PREVIEW_CHARS = 110;
// In place of a unit's number: past the model's length limit, as in highlighting.py.
const UNSEEN = -1;
const FILTER_IDS = ["search", "match", "class", "outcome", "order"];
// A reader cannot see these, such as a soft hyphen, so a search steps over them.
const INVISIBLE = "\\p{Default_Ignorable_Code_Point}";
// A keyboard has the first of each, and a text may have any.
const LOOKALIKES = ["'‘’ʼ", '"“”„', "-‐‑–—−"];
// What continues a word. In scripts without spaces, nothing shows where a word ends.
const WORD_CHARACTER = "(?![\\p{scx=Han}\\p{scx=Hira}\\p{scx=Kana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Mymr}])[\\p{L}\\p{M}\\p{N}]";
// Where the deletion curves lie in their SVG of 320 by 186.
const PLOT = { left: 44, width: 266, bottom: 150, height: 140 };

const byId = (id) => document.getElementById(id);
const { classes, colours, methods, texts, regression } = JSON.parse(byId("data").textContent);
const controls = document.querySelector(".controls");
const statusLine = byId("status");
const textList = byId("texts");
let pageIndex = 0;
let searchExpression = null;

// Elements and values

// A child is a node, a string or a list of those. Falsy ones are left out, so `condition && child` works.
function fillElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

function html(tag, attributes, ...children) {
  return fillElement(document.createElement(tag), attributes, children);
}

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

function joinSegments(text) {
  return text.segments.map((segment) => segment.text).join(" ‖ ");
}

// Search

// A pattern for every way to write what looks like this character.
function characterPattern(character) {
  if (character === " ") return `\\s[\\s${INVISIBLE}]*`;
  const lookalikes = LOOKALIKES.find((group) => group.includes(character));
  const spellings = lookalikes ? [...lookalikes] : new Set([character, character.normalize("NFD")]);
  const escaped = Array.from(spellings, (spelling) => spelling.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  return `(?:${escaped.join("|")})`;
}

// What finds the query as a reader sees it, whatever the case and the spacing. It is null for an empty query.
function compileSearch(query, wholeWords) {
  const visible = query.replace(new RegExp(INVISIBLE, "gu"), "").normalize("NFC");
  const characters = Array.from(visible.trim().replace(/\s+/g, " "));
  if (!characters.length) return null;
  const needsEdge = (character) => wholeWords && new RegExp(WORD_CHARACTER, "u").test(character);
  const before = needsEdge(characters[0]) ? `(?<!${WORD_CHARACTER})` : "";
  const after = needsEdge(characters.at(-1)) ? `(?!${WORD_CHARACTER})` : "";
  return new RegExp(before + characters.map(characterPattern).join(`${INVISIBLE}*`) + after, "giu");
}

// The [start, end] of every match of the search in a string.
function findMatches(string) {
  if (!searchExpression) return [];
  return Array.from(string.matchAll(searchExpression), (match) => [match.index, match.index + match[0].length]);
}

// An open text

function unitAttributes(unit, scores, largestScore, signed, isFirst) {
  if (unit === UNSEEN) return { class: "unseen", title: "Past the model's length limit" };
  const score = scores[unit];
  const direction = score < 0 ? "opposes" : "supports";
  const plus = score < 0 || !signed ? "" : "+";
  return {
    class: `shade ${signed ? direction : "matters"}`,
    style: `--strength:${(Math.abs(score) / largestScore).toFixed(2)}`,
    // Tab reaches a paragraph's first word, and the arrow keys the rest.
    tabindex: isFirst ? 0 : -1,
    "data-unit": unit,
    "data-score": plus + formatNumber(score),
  };
}

// One segment as a paragraph, with each unit shaded by its score.
function renderSegment(text, segment, scores, signed) {
  const largestScore = scores.reduce((largest, score) => Math.max(largest, Math.abs(score)), 0) || 1;
  const matches = findMatches(segment.text);

  // Marks count code points, as Python does, while matches count UTF-16 units.
  const codePoints = Array.from(segment.text);
  let codePointOffset = 0;
  let utf16Offset = 0;
  function take(count) {
    const piece = codePoints.slice(codePointOffset, codePointOffset + count).join("");
    codePointOffset += count;
    utf16Offset += piece.length;
    return piece;
  }

  const children = [];
  for (let index = 0; index < segment.marks.length; index += 3) {
    const [gapLength, wordLength, unit] = segment.marks.slice(index, index + 3);
    const gap = take(gapLength);
    const wordStart = utf16Offset;
    const word = take(wordLength);
    const attributes = unitAttributes(unit, scores, largestScore, signed, index === 0);
    if (matches.some(([start, end]) => start < utf16Offset && wordStart < end)) attributes.class += " match";
    if (text.planted.includes(unit)) attributes.class += " planted";
    children.push(gap, html("span", attributes, word));
  }
  const rest = take(codePoints.length);

  const [supporting, opposing] = colours[text.target];
  const style = `--supports:${supporting};--opposes:${opposing}`;
  return html("p", { class: opposing ? "words" : "words alone", dir: "auto", style }, children, rest);
}

function renderMethod(text, method, packedScores) {
  const scores = unpackFloats(packedScores);
  const name = html("b", {}, html("i", {}, method.glyph), html("bdi", {}, method.name));
  const paragraphs = text.segments.map((segment) => renderSegment(text, segment, scores, method.signed));
  return html("div", { class: "method", style: `--colour:${method.colour}` },
    html("p", { class: "name" }, name),
    html("div", {}, paragraphs));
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
  const xAxis = [];
  const tickStep = maxRemoved > 10 ? 5 : 1;
  for (let removed = 0; removed <= maxRemoved; removed += tickStep) {
    xAxis.push(svg("text", { x: x(removed), y: PLOT.bottom + 16, "text-anchor": "middle" }, String(removed)));
  }
  xAxis.push(svg("text", { x: x(maxRemoved / 2), y: PLOT.bottom + 32, "text-anchor": "middle" }, "Units removed"));
  const lines = curves.map(({ method, outputs }) => {
    const points = Array.from(outputs, (output, removed) => `${x(removed)},${y(output)}`).join(" ");
    const attributes = { points, stroke: method.colour, "stroke-dasharray": method.dashed ? "4 3" : "none" };
    return svg("polyline", attributes, svg("title", {}, method.name));
  });
  return svg("svg", { viewBox: "0 0 320 186", role: "img", "aria-label": title }, yAxis, xAxis, lines);
}

function renderDeletionCurves(text) {
  const curves = methods.flatMap((method, index) =>
    text.curves[index] ? { method, outputs: unpackFloats(text.curves[index]) } : []);
  if (!curves.length) return null;
  const target = regression ? "The model's value" : `The probability of ${classes[text.target]}`;
  const title = `${target} as each method's top units are removed from text #${text.row}.`;
  const legend = curves.map(({ method }) => {
    const swatch = html("i", { style: `color:${method.colour}` }, method.dashed ? "– –" : "━━");
    return html("span", {}, swatch, html("bdi", {}, method.name));
  });
  return html("figure", { class: "curve" },
    plotCurves(curves, title),
    html("p", { class: "legend" }, legend),
    html("figcaption", { class: "quiet" }, title));
}

function renderExplanations(text) {
  const cards = methods.map((method, index) => text.scores[index] && renderMethod(text, method, text.scores[index]));
  const curves = renderDeletionCurves(text);
  if (text.size > LONG_TEXT_UNITS) return html("div", { class: "opened long" }, cards, curves);
  return html("div", { class: "opened short" }, html("div", {}, cards), curves);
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
    hasMatch && html("mark", {}, string.slice(start, end)),
    after.slice(0, charsPerSide).join("") + (after.length > charsPerSide ? "…" : ""),
  ];
}

// Classes with the model's probability for each, after a word that says what they are.
function renderClasses(text, meaning, columns, attributes) {
  const names = columns.flatMap((column, index) =>
    [index > 0 && ", ", html("bdi", {}, classes[column]), `: ${text.outputs[column].toFixed(3)}`]);
  return html("span", { class: "tag", ...attributes }, `${meaning} `, names.length ? names : "none");
}

function renderOutcome(text) {
  if (regression) return html("span", { class: "tag" }, `value: ${formatNumber(text.outputs[text.target])}`);
  const tinted = { style: `--tint:${colours[text.target][0]}` };
  const explainsPrediction = text.predicted.length === 1 && text.predicted[0] === text.target;
  return [
    text.outcome === "wrong" && renderClasses(text, "true", text.label, { class: "tag wrong" }),
    renderClasses(text, "predicted", text.predicted, explainsPrediction ? tinted : {}),
    !explainsPrediction && renderClasses(text, "explained", [text.target], tinted),
  ];
}

function renderSummary(text) {
  return html("summary", {},
    html("span", { class: "quiet" }, `#${text.row}`),
    html("span", { class: "opening", dir: "auto" }, renderPreview(joinSegments(text))),
    text.cut && html("span", { class: "quiet" }, "cut"),
    text.agreement !== null && html("span", { class: "quiet" }, `agreement ${text.agreement.toFixed(2)}`),
    renderOutcome(text));
}

function renderEntry(text, isOpen) {
  const summary = renderSummary(text);
  const entry = html("details", { class: "text", "data-row": text.row }, summary);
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

// The texts that pass the filters, in the chosen order.
function selectTexts() {
  const [search, match, column, outcome, order] = FILTER_IDS.map((id) => byId(id).value);
  searchExpression = compileSearch(search, match === "words");
  const selected = texts.filter((text) => {
    if (column && !text.predicted.includes(Number(column))) return false;
    if (outcome && text.outcome !== outcome) return false;
    return !searchExpression || findMatches(joinSegments(text)).length > 0;
  });
  function sortKey(text) {
    // Agreement is at most 1, so a text that has none comes last either way.
    if (text.agreement === null) return 2;
    return order === "agree" ? -text.agreement : text.agreement;
  }
  if (order !== "row") selected.sort((first, second) => sortKey(first) - sortKey(second));
  return selected;
}

// Shows a page of the list, with the texts of `openRows` open.
function showPage(wantedIndex, openRows) {
  const selected = selectTexts();
  const lastIndex = Math.ceil(selected.length / TEXTS_PER_PAGE) - 1;
  pageIndex = Math.max(Math.min(wantedIndex, lastIndex), 0);

  function startsOpen(text, position) {
    if (openRows) return openRows.includes(text.row);
    // The first text opens, unless it is so long that it would push the others off the screen.
    return position === 0 && (text.size <= LONG_TEXT_UNITS || selected.length === 1);
  }
  const start = pageIndex * TEXTS_PER_PAGE;
  const pageTexts = selected.slice(start, start + TEXTS_PER_PAGE);
  textList.replaceChildren(...pageTexts.map((text, position) => renderEntry(text, startsOpen(text, position))));
  statusLine.textContent = selected.length ? `${start + 1} to ${start + pageTexts.length} of ${selected.length}` : "No text matches.";
  byId("previous").disabled = pageIndex === 0;
  byId("next").disabled = start + TEXTS_PER_PAGE >= selected.length;
}

// The address

function readAddress() {
  return new URLSearchParams(location.hash.slice(1));
}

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
  const openRows = state.get("text")?.split(" ").filter(Boolean).map(Number);
  showPage(pageNumber - 1, openRows);
  if (state.has("text")) (textList.querySelector(".text[open]") ?? statusLine).scrollIntoView();
}

// Events

function applyFilters() {
  showPage(0);
  saveToAddress();
}

function turnPage(step) {
  showPage(pageIndex + step);
  saveToAddress();
  controls.scrollIntoView();
  // The button is now far below the screen, and may be disabled.
  textList.querySelector("summary").focus();
}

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

controls.addEventListener("input", applyFilters);
byId("previous").addEventListener("click", () => turnPage(-1));
byId("next").addEventListener("click", () => turnPage(1));
textList.addEventListener("focusin", highlightSameUnit);
textList.addEventListener("keydown", focusNeighbouringUnit);
document.addEventListener("mouseover", highlightSameUnit);
// A link to a section leaves the list as it is.
addEventListener("hashchange", () => readAddress().has("text") && restoreFromAddress());
restoreFromAddress();
