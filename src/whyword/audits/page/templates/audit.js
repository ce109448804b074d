// Opens the texts behind a figure, draws the tables and looks up words. It builds on texts.js, and on rendering.py's data.
const TEXTS_AT_ONCE = 20;
const ROWS_AT_ONCE = 10;
const FEATURES_NAMED = 8;

const { texts, sets, tables } = readData("audit-data");
const viewer = byId("viewer");

// `styles` maps each word or phrase to mark to its class.
function markedText(text, styles) {
  const longestFirst = [...styles.keys()].filter((words) => compileSearch(words)).sort((a, b) => b.length - a.length);
  const groups = longestFirst.map((words) => `(${compileSearch(words, true).source})`);
  const pieces = [];
  let reached = 0;
  for (const match of groups.length ? text.matchAll(new RegExp(groups.join("|"), "giu")) : []) {
    const words = longestFirst[match.slice(1).findIndex(Boolean)];
    pieces.push(text.slice(reached, match.index), element("span", styles.get(words), match[0]));
    reached = match.index + match[0].length;
  }
  return element("p", { class: "words", dir: "auto" }, pieces, text.slice(reached));
}

function article(text, parts, note) {
  const heading = element("p", "quiet", element("b", "", text.heading), " ", text.wrong && element("span", "tag wrong", "wrong"));
  return element("article", "", heading, parts, note && element("p", "quiet", note));
}

function textArticle(text, marks) {
  const styles = new Map(marks.map((mark) => [mark.toLowerCase(), "match"]));
  for (const mark of text.marks) styles.set(mark.toLowerCase(), "deciding");
  return article(text, text.parts.map((part) => markedText(part, styles)), text.note);
}

function exampleArticle({ index, parts, caption }) {
  const tags = { old: "del", new: "ins", same: "span" };
  const edited = parts.map((pieces) => element("p", "words", ...pieces.map(([text, kind]) => element(tags[kind], "", text))));
  return article(texts[index], edited, caption);
}

function openTexts(set) {
  const examples = element("details", { class: "folded", open: "" },
    element("summary", "", plural(set.examples.length, "edited example")), set.examples.map(exampleArticle));
  const draw = (indices, page) => {
    const articles = indices.map((index) => textArticle(texts[index], set.marks));
    byId("viewer-texts").replaceChildren(set.examples.length && !page ? examples : "", ...articles);
  };
  const afterTurn = () => {
    byId("viewer-top").focus();
    viewer.scrollTop = 0;
  };
  pager(byId("viewer-pager").children, { size: TEXTS_AT_ONCE, noun: "text", draw, afterTurn })(set.indices);
  byId("viewer-title").textContent = set.title;
  // The dialog has its own step in the history, so that Back closes it and stays on the page.
  history.pushState("viewer", "");
  viewer.showModal();
  afterTurn();
}

function openButton(set, words = plural(set.indices.length, "text")) {
  return Object.assign(element("button", "opens", words), { title: set.title, onclick: () => openTexts(set) });
}

function copyCommand(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  // Unlike navigator.clipboard, this also works on a page that is served without https.
  button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  button.onblur = () => (button.textContent = "Copy");
}

const asNumber = (cell) => parseFloat(cell.replaceAll(",", ""));

// A long name, such as a class's, may wrap after an underscore.
const wrapping = (cell) => element("bdi", "", ...cell.split(/(?<=_)/).flatMap((part) => [part, element("wbr", "")]));

function sortedBy(rows, place, isNumeric, sign) {
  if (!isNumeric) return rows.toSorted((a, b) => sign * a[place].localeCompare(b[place]));
  const isMissing = (row) => Number.isNaN(asNumber(row[place]));
  return rows.toSorted((a, b) => isMissing(a) - isMissing(b) || sign * (asNumber(a[place]) - asNumber(b[place])));
}

function setUpTable(figure) {
  const { columns, rows } = tables[figure.dataset.table];
  const [search, head, body, controls] = ["input", "thead", "tbody", ".pager"].map((part) => figure.querySelector(part));
  const setOf = (row) => sets[row.at(-1)];
  // A count opens texts only if they are what it counts. Other texts get a column of their own.
  const counted = columns.findIndex(({ name }) => name === "texts");
  const countsItsTexts = rows.every((row) => !setOf(row) || row[counted] === count(setOf(row).indices.length));
  const pageSize = rows.length < 2 * ROWS_AT_ONCE ? rows.length : ROWS_AT_ONCE;
  let ordered = rows;

  function rowElement(row) {
    const set = setOf(row)?.indices.length ? setOf(row) : null;
    const cells = columns.map(({ isNumeric }, place) => {
      const opens = set && countsItsTexts && place === counted;
      return element("td", isNumeric ? "number" : "", opens ? openButton(set, row[place]) : wrapping(row[place]));
    });
    if (!countsItsTexts) cells.push(element("td", "number", set ? openButton(set) : ""));
    return element("tr", "", ...cells);
  }

  const draw = (shown) => body.replaceChildren(...shown.map(rowElement));
  const showPage = pager(controls.children, { size: pageSize, noun: "row", draw });

  function drawFound() {
    const query = compileSearch(search.value);
    showPage(ordered.filter((row) => isFound(query, row.slice(0, -1))));
  }

  const headings = columns.map(({ title, isNumeric }, place) => {
    const heading = element("th", isNumeric ? "number" : "", element("button", "opens", title));
    heading.onclick = () => {
      const descends = heading.ariaSort ? heading.ariaSort === "ascending" : isNumeric;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = descends ? "descending" : "ascending";
      ordered = sortedBy(rows, place, isNumeric, descends ? -1 : 1);
      drawFound();
    };
    return heading;
  });
  head.append(element("tr", "", ...headings, countsItsTexts ? "" : element("th", "number", "To read")));
  search.hidden = controls.hidden = rows.length <= pageSize;
  search.oninput = drawFound;
  drawFound();
}

function verdictOn({ evidence, class: name, harm = "–", removed = "–" }) {
  if (evidence === "no") return "Not used: it moved the model in none of many texts.";
  if (evidence === "yes") return `Used for ${name}, with a harm of ${harm}.`;
  return `Neither shown to be used nor ruled out. It adds ${removed} to ${name}.`;
}

function lookUp(query) {
  const words = query.trim().toLowerCase().replace(/\s+/g, " ");
  const expression = compileSearch(words, true);
  if (!expression) return [];
  const { columns, rows } = tables.find(({ name }) => name === "reliance") ?? { rows: [] };
  const asFeature = (row) => ({ ...Object.fromEntries(columns.map(({ name }, place) => [name, row[place]])), set: sets[row.at(-1)] });
  const related = rows.filter(([name]) => isFound(expression, [name])).map(asFeature);
  const exact = related.find(({ pattern }) => pattern.toLowerCase() === words);
  const others = related.filter(({ pattern, set }) => set && pattern !== exact?.pattern).slice(0, FEATURES_NAMED);
  const indices = [...texts.keys()].filter((index) => isFound(expression, texts[index].parts));
  const set = exact?.set ?? { title: `Texts with "${words}"`, indices, marks: [words], examples: [] };
  const line = (name, verdict, set) =>
    element("p", "", element("b", "", name), ` · ${verdict} `, set.indices.length ? openButton(set) : "It is in no text.");
  const verdict = exact ? verdictOn(exact) : "Not tested by itself, so the model may use it. Test it with --pattern.";
  return [line(words, verdict, set), ...others.map((feature) => line(feature.pattern, verdictOn(feature), feature.set))];
}

document.querySelectorAll("[data-table]").forEach(setUpTable);
byId("lookup").onsubmit = (event) => event.preventDefault();
byId("lookup").oninput = (event) => byId("looked-up").replaceChildren(...lookUp(event.target.value));
addEventListener("popstate", () => viewer.close());
viewer.onclose = () => history.state === "viewer" && history.back();
document.addEventListener("click", ({ target }) => {
  // The dialog's content fills it, so only a click outside has it as the target.
  if (target === viewer) viewer.close();
  if (target.matches("[data-set]")) openTexts(sets[target.dataset.set]);
  if (target.matches("[data-copy]")) copyCommand(target);
});
