// The browser of texts. report/browsing.py writes its data: classes, methods and texts. A text has
//   segments  each with its text and marks: for every marked stretch, the gap before it, its length and its unit
//   scores    for each method, float32 in base64, or null; `curves` likewise, by the number of units removed
// The address holds the filters, the page and the open texts, so that Back, reloading and a copied link keep them.
// Users' text only ever enters the page as text nodes.
"use strict";
const PAGE = 15, LONG = 60, UNSEEN = -1;
const byId = (id) => document.getElementById(id);
const { classes, colours, methods, texts, regression } = JSON.parse(byId("data").textContent);
const FILTERS = ["search", "class", "outcome", "order"], OPENING = 110;
let found = texts, page = 0, typing = false;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const floats = (packed) => new Float32Array(Uint8Array.from(atob(packed), (c) => c.charCodeAt(0)).buffer);
const short = (value) =>
  value && Math.abs(value) < 1e-3 ? value.toExponential(2) : String(Number(value.toPrecision(3)));
const named = (columns) => columns.map((column) => classes[column]).join(", ") || "none";
const whole = (text) => text.segments.map((segment) => segment.text).join(" ‖ ");

function matches(text) {
  const sought = byId("search").value.trim().replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  return sought ? [...text.matchAll(new RegExp(sought, "giu"))].map(({ index, 0: match }) => [index, index + match.length]) : [];
}

// The text's beginning or, in a search, the stretch around its first match.
function opening(text) {
  const [start, end] = matches(text)[0] ?? [0, 0];
  const before = Array.from(text.slice(0, start)), after = Array.from(text.slice(end)), room = end ? OPENING / 2 : OPENING;
  return [
    (before.length > room ? "…" : "") + before.slice(-room).join(""),
    end && html("mark", {}, text.slice(start, end)),
    after.slice(0, room).join("") + (after.length > room ? "…" : ""),
  ];
}

function highlighted({ text, marks }, scores, signed, { target, planted }) {
  // Positions count code points, as Python does.
  const characters = Array.from(text), parts = [];
  const largest = scores.reduce((most, score) => Math.max(most, Math.abs(score)), 0) || 1;
  const sought = matches(text), [supporting, opposing] = colours[target];
  let reached = 0, offset = 0;
  const take = (count) => {
    const piece = characters.slice(reached, (reached += count)).join("");
    offset += piece.length;
    return piece;
  };
  for (let at = 0; at < marks.length; at += 3) {
    const unit = marks[at + 2], score = scores[unit];
    const attributes = unit === UNSEEN ? { class: "unseen", title: "Past the model's length limit" } : {
      class: `shade ${!signed ? "matters" : score < 0 ? "opposes" : "supports"}`,
      style: `--strength:${(Math.abs(score) / largest).toFixed(2)}`,
      // Tab reaches a paragraph's first word, and the arrow keys the rest.
      tabindex: at ? -1 : 0,
      "data-unit": unit,
      "data-score": (score < 0 || !signed ? "" : "+") + short(score),
    };
    const gap = take(marks[at]), first = offset, word = take(marks[at + 1]);
    if (sought.some(([start, end]) => start < offset && first < end)) attributes.class += " match";
    if (planted.includes(unit)) attributes.class += " planted";
    parts.push(gap, html("span", attributes, word));
  }
  const style = `--supports:${supporting};--opposes:${opposing}`;
  return html("p", { class: opposing ? "words" : "words alone", dir: "auto", style }, parts, take(characters.length));
}

function curve(text) {
  const lines = methods.flatMap((method, at) => (text.curves[at] ? [[method, floats(text.curves[at])]] : []));
  if (!lines.length) return null;
  const values = lines.flatMap(([, outputs]) => [...outputs]), last = lines[0][1].length - 1;
  const [low, high] = regression ? [Math.min(...values), Math.max(...values)] : [0, 1];
  const x = (count) => 44 + (266 * count) / last, y = (value) => 150 - (140 * (value - low)) / (high - low || 1);
  const counts = [...Array(last + 1).keys()].filter((count) => count % (last > 10 ? 5 : 1) === 0);
  const target = regression ? "The model's value" : `The probability of ${classes[text.target]}`;
  const title = `${target} as each method's top units are removed.`;
  return html("figure", { class: "curve" },
    svg("svg", { viewBox: "0 0 320 186", role: "img", "aria-label": title },
      [low, (low + high) / 2, high].flatMap((value) => [
        svg("line", { x1: x(0), x2: x(last), y1: y(value), y2: y(value) }),
        svg("text", { x: 38, y: y(value) + 4, "text-anchor": "end" }, short(value)),
      ]),
      counts.map((count) => svg("text", { x: x(count), y: 166, "text-anchor": "middle" }, String(count))),
      svg("text", { x: x(last / 2), y: 182, "text-anchor": "middle" }, "Units removed"),
      lines.map(([method, outputs]) => svg("polyline", {
        points: Array.from(outputs, (value, count) => `${x(count)},${y(value)}`).join(" "),
        stroke: method.colour,
        "stroke-dasharray": method.dashed ? "4 3" : "none",
      }, svg("title", {}, method.name)))),
    html("p", { class: "legend" }, lines.map(([method]) => html("span", {},
      html("i", { style: `color:${method.colour}` }, method.dashed ? "– –" : "━━"), html("bdi", {}, method.name)))),
    html("figcaption", { class: "quiet" }, title));
}

function opened(text) {
  const cards = methods.map((method, at) => text.scores[at] &&
    html("div", { class: "method", style: `--colour:${method.colour}` },
      html("p", { class: "name" }, html("b", {}, html("i", {}, method.glyph), html("bdi", {}, method.name))),
      html("div", {}, text.segments.map((segment) => highlighted(segment, floats(text.scores[at]), method.signed, text)))));
  return text.size > LONG
    ? html("div", { class: "opened long" }, cards, curve(text))
    : html("div", { class: "opened short" }, html("div", {}, cards), curve(text));
}

function listed(text, open) {
  const output = regression ? short(text.output) : text.output.toFixed(3);
  const alone = regression || (text.predicted.length === 1 && text.predicted[0] === text.target);
  const entry = html("details", { class: "text", "data-row": text.row }, html("summary", {},
    html("span", { class: "quiet" }, `#${text.row}`),
    html("span", { class: "opening", dir: "auto" }, opening(whole(text))),
    text.cut && html("span", { class: "quiet" }, "cut"),
    text.agreement !== null && html("span", { class: "quiet" }, `agreement ${text.agreement.toFixed(2)}`),
    text.outcome === "wrong" && html("span", { class: "tag wrong" }, "label ", html("bdi", {}, named(text.label))),
    !alone && html("span", { class: "tag" }, "predicted ", html("bdi", {}, named(text.predicted))),
    html("span", { class: "tag", style: regression ? "" : `--tint:${colours[text.target][0]}` }, !alone && "explained ", html("bdi", {}, regression ? "value" : classes[text.target]), `: ${output}`)));
  entry.fill = () => entry.open && entry.children.length === 1 && entry.append(opened(text));
  entry.addEventListener("toggle", entry.fill);
  // A click opens the text only after its listeners have run.
  entry.firstChild.addEventListener("click", () => setTimeout(remember));
  entry.open = open;
  entry.fill();
  return entry;
}

// Without `rows`, the first text opens, unless it is so long that it would push the others off the screen.
function show(wanted, rows) {
  const [search, column, outcome, order] = FILTERS.map((id) => byId(id).value);
  found = texts.filter((text) =>
    (!column || text.predicted.includes(Number(column))) && (!outcome || text.outcome === outcome) &&
    (!search.trim() || matches(whole(text)).length));
  // A text whose agreement is undefined comes last either way.
  const rank = (text) => (text.agreement === null ? 2 : order === "agree" ? -text.agreement : text.agreement);
  if (order !== "row") found.sort((a, b) => rank(a) - rank(b));
  const linked = found.findIndex((text) => rows?.includes(text.row));
  page = linked >= 0 ? Math.floor(linked / PAGE) : Math.max(Math.min(wanted, Math.ceil(found.length / PAGE) - 1), 0);
  const first = page * PAGE, shown = found.slice(first, first + PAGE);
  const opens = (text, place) => rows?.includes(text.row) ?? (place === 0 && (text.size <= LONG || found.length === 1));
  byId("texts").replaceChildren(...shown.map((text, place) => listed(text, opens(text, place))));
  const count = `${found.length.toLocaleString("en")} ${found.length === texts.length ? "" : "matching "}`;
  byId("found").textContent = found.length
    ? `${first + 1} to ${first + shown.length} of ${count}text${found.length > 1 ? "s" : ""}` : "No text matches.";
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + PAGE >= found.length;
}

// Typing a search makes one step in the history, not one for each letter.
function remember(typed = false) {
  const open = [...byId("texts").querySelectorAll(".text[open]")].map((entry) => entry.dataset.row);
  const filters = FILTERS.map((id) => [id, byId(id).value]).filter(([id, value]) => id === "order" ? value !== "row" : value);
  const address = `#${new URLSearchParams([...filters, ...(page ? [["page", page + 1]] : []), ["text", open.join(" ")]])}`;
  if (address !== location.hash) history[typed && typing ? "replaceState" : "pushState"](null, "", address);
  typing = typed;
}

function restore() {
  const state = new URLSearchParams(location.hash.slice(1));
  for (const id of FILTERS) byId(id).value = state.get(id) ?? "";
  for (const list of document.querySelectorAll(".controls select")) list.selectedIndex = Math.max(list.selectedIndex, 0);
  typing = false;
  show((parseInt(state.get("page")) || 1) - 1, state.get("text")?.split(" ").filter(Boolean).map(Number));
  if (state.has("text")) (byId("texts").querySelector(".text[open]") ?? byId("found")).scrollIntoView();
}

// The same unit shows its score under every method.
function pair({ target }) {
  for (const twin of document.querySelectorAll(".twin")) twin.classList.remove("twin");
  if (target.dataset.unit === undefined) return;
  for (const twin of target.closest(".opened").querySelectorAll(`[data-unit="${target.dataset.unit}"]`))
    twin.classList.add("twin");
}

document.querySelector(".controls").addEventListener("input", ({ target }) => {
  show(0);
  remember(target.id === "search");
});
addEventListener("popstate", restore);
// Following a link to a section would drop all that from the address.
for (const link of document.querySelectorAll("nav a"))
  link.addEventListener("click", (event) => {
    if (!new URLSearchParams(location.hash.slice(1)).has("text")) return;
    event.preventDefault();
    byId(decodeURIComponent(link.hash.slice(1))).scrollIntoView();
  });
for (const [id, step] of [["previous", -1], ["next", 1]])
  byId(id).addEventListener("click", () => {
    show(page + step);
    remember();
    document.querySelector(".controls").scrollIntoView();
  });
byId("texts").addEventListener("focusin", pair);
document.addEventListener("mouseover", pair);
byId("texts").addEventListener("keydown", ({ key, target }) => {
  if (target.dataset.unit === undefined || !["ArrowLeft", "ArrowRight"].includes(key)) return;
  const forward = (key === "ArrowRight") === (getComputedStyle(target).direction === "ltr");
  (forward ? target.nextElementSibling : target.previousElementSibling)?.focus();
});
restore();
