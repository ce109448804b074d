// The list of the data's rows, whose predictions fill in.

import { post } from "./api.js";
import { button, byId, count, element, isolated, quiet, redraw, setText } from "./dom.js";
import { goToText, openRow } from "./editor.js";
import { drawFilters, setUpFilters, wantedRows } from "./filters.js";
import { attempt, changed, choices, isSame, live } from "./state.js";

// `wanted` is the filter that `listing` answers, and `done` how many predictions were known then.
let loaded = { wanted: null, done: null, listing: null, error: "" };
let isLoading = false;
let askingError = "";

export function setUpRows() {
  byId("data").hidden = byId("to-data").hidden = false;
  setUpFilters();
  byId("previous").addEventListener("click", () => turnPage(-1));
  byId("next").addEventListener("click", () => turnPage(1));
  byId("predict-rows").addEventListener("click", async () => {
    askingError = "";
    await post("predict-rows", wantedRows()).catch((error) => {
      askingError = error.message;
    });
    loaded.done = null;
    changed();
  });
}

function turnPage(step) {
  choices.page = loaded.listing.page + step;
  changed();
}

/** One request at a time, so that fast typing in the search field does not pile up work. */
export async function loadRows() {
  const wanted = wantedRows();
  const done = live.status?.filling.done ?? 0;
  if (isLoading || live.outage || (isSame(wanted, loaded.wanted) && done === loaded.done)) return;
  isLoading = true;
  try {
    loaded = { wanted, done, listing: await post("rows", wanted), error: "" };
  } catch (error) {
    if (!live.outage) loaded = { wanted, done, listing: null, error: error.message };
  }
  isLoading = false;
  changed();
}

export function drawRows() {
  const { error, wanted } = loaded;
  // The rows of other filters stay, greyed out, only while the right ones are on their way.
  const isStale = !isSame(wanted, wantedRows());
  const listing = isStale && live.outage ? null : loaded.listing;
  byId("rows").ariaBusy = isStale;
  byId("row-count").hidden = byId("page").parentElement.hidden = !listing;
  const filling = live.status?.filling;
  const total = live.overview.data.count;
  drawFilters(listing?.values ?? []);
  drawProgress(filling, total);
  const notes = [error, askingError, listing?.note, ...(filling?.notes ?? [])].filter(Boolean);
  redraw(byId("row-notes"), notes, () => notes.map((note) => element("p.warning", {}, note)));
  redraw(byId("rows"), [JSON.stringify(listing?.rows), openRow()?.index], () => listing && list(listing.rows, wanted));
  if (!listing) return;

  const needsPredictions = (wanted.outcome || wanted.predicted) && loaded.done < total;
  const ofAll = listing.count < total ? `${listing.count.toLocaleString("en")} of ` : "";
  setText(byId("row-count"), `${ofAll}${count(total, "text")}${needsPredictions ? ", by the predictions so far" : ""}`);
  setText(byId("page"), `Page ${(listing.page + 1).toLocaleString("en")} of ${listing.pageCount.toLocaleString("en")}`);
  byId("previous").disabled = listing.page === 0;
  byId("next").disabled = listing.page + 1 === listing.pageCount;
  const unasked = listing.rows.flatMap((row) => row.answers).filter((answer) => !answer).length;
  byId("predict-rows").hidden = !live.overview.isPaid || !unasked;
  setText(byId("predict-rows"), `Ask about these rows (${count(unasked, "request")})`);
}

function drawProgress(filling, total) {
  byId("filling").hidden = !filling?.isRunning;
  if (!filling) return;
  Object.assign(byId("filling").querySelector("progress"), { max: total, value: filling.done });
  setText(byId("filling").querySelector("span"), `${filling.done.toLocaleString("en")} predicted`);
}

function list(rows, wanted) {
  if (!rows.length) return quiet("No text passes these filters.");
  const { models } = live.overview;
  const hasLabels = rows.some((row) => row.label);
  const titles = [...(hasLabels ? ["Label"] : []), ...(models.length > 1 ? models : ["Predicted"])];
  const heads = ["Text", ...titles].map((title) => element("bdi", {}, title));
  const entries = rows.map((row) => entry(row, titles, hasLabels, wanted.column));
  return element("div", { "--columns": titles.length }, element("div.titles", {}, heads), entries);
}

function entry(row, titles, hasLabels, column) {
  const [before, match, after] = row.excerpt;
  const excerpt = element("span.excerpt", { dir: "auto" }, before, match && element("mark", {}, match), after);
  const facts = element(
    "span.facts",
    {},
    element("span", {}, row.place),
    column && isolated(`${column}: ${row.value}`),
  );
  const verdictOn = (model) => row.areWrong[model] && [" ", element("span.tag.wrong", {}, "wrong")];
  const answers = row.answers.map((answer, model) => [isolated(answer ?? "…"), verdictOn(model)]);
  const values = hasLabels ? [isolated(row.label ?? "–"), ...answers] : answers;
  const cells = values.map((value, place) => element("span.cell", { "data-title": titles[place] }, value));
  const content = [element("span", {}, excerpt, facts), cells];
  const isOpen = openRow()?.index === row.index;
  return button(".entry", `row ${row.index}`, content, () => open(row.index), { "aria-current": isOpen });
}

function open(index) {
  attempt(async () => {
    choices.row = await post("row", { index });
    goToText(choices.row.text);
  });
}
