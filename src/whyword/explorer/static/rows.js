// The list of the data's rows, and its filters.

import { choices, goToText, keepState } from "./editor.js";
import { addActions, attempt, byId, once, post, show } from "./page.js";

const form = byId("filters");
let isLoading = false;
let isOutdated = false;

/** One request at a time, so that fast typing in the search field does not pile up work. */
export async function loadRows() {
  isOutdated = true;
  if (isLoading) return;
  isLoading = true;
  while (isOutdated) {
    isOutdated = false;
    await post("rows", { wanted: { ...choices.filter, row: choices.row } }).catch((error) => {
      for (const id of ["row-count", "row-tools", "row-list", "pager"]) show(byId(id), "");
      byId("notice").textContent = error.message;
    });
  }
  isLoading = byId("row-list").ariaBusy = false;
}

/** Puts a filter's values into the form, and lists the rows that pass it. */
export function setFilter(filter) {
  for (const field of form.elements) {
    const value = String(filter[field.name] ?? "");
    if (field.value !== value) field.value = value;
  }
  choices.filter = { ...Object.fromEntries(new FormData(form)), page: filter.page ?? 0 };
  byId("row-list").ariaBusy = true;
  keepState();
  loadRows();
}

form?.addEventListener("input", ({ target }) => {
  const forgotten = target.name === "column" ? { value: "" } : {};
  setFilter({ ...choices.filter, [target.name]: target.value, ...forgotten, page: 0 });
});
addActions({
  filter(filter) {
    setFilter(filter);
    byId("data").scrollIntoView();
    byId("row-list").focus({ preventScroll: true });
  },
  turnTo: (page) => setFilter({ ...choices.filter, page }),
  predictRows: once((indices) => attempt(() => post("predict_rows", { indices })).then(loadRows)),
  openRow: once((row) =>
    attempt(async () => {
      const { text } = await post("row", { index: row });
      choices.row = row;
      goToText(text);
      loadRows();
    }),
  ),
});
