// The form that chooses among the data's rows.

import { byId, redraw, setChoices } from "./dom.js";
import { changed, choices, isSame, live, NO_FILTER } from "./state.js";

const form = byId("filters");

export function setUpFilters() {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => {
    const forgotten = target.name === "column" ? { value: "" } : {};
    setFilter({ ...choices.filter, [target.name]: target.value, ...forgotten });
  });
  byId("clear-filters").addEventListener("click", () => {
    setFilter(NO_FILTER);
    form.elements.search.focus();
  });
}

function setFilter(filter) {
  Object.assign(choices, { filter, page: 0 });
  changed();
}

/** `place` is that of the problem in the audit's list. */
export function showTextsOf(place) {
  setFilter({ ...NO_FILTER, problem: String(place) });
  byId("data").scrollIntoView();
  byId("rows").focus({ preventScroll: true });
}

/** As the server takes it. */
export function wantedRows() {
  const { filter, page } = choices;
  return { ...filter, page, problem: filter.problem === "" ? null : Number(filter.problem) };
}

/** `values` are the commonest of the chosen column. */
export function drawFilters(values) {
  const { filter } = choices;
  for (const [name, offered] of Object.entries(offeredChoices())) {
    setChoices(form.elements[name], [["", name === "outcome" ? "All texts" : "Any"], ...offered], filter[name]);
    form.elements[name].parentElement.hidden = !offered.length;
  }
  for (const name of ["search", "value"]) {
    if (form.elements[name].value !== filter[name]) form.elements[name].value = filter[name];
  }
  form.elements.value.parentElement.hidden = !filter.column;
  redraw(byId("values"), values, () => values.map((value) => new Option(value)));
  byId("clear-filters").hidden = isSame(filter, NO_FILTER);
}

function offeredChoices() {
  const { classes, data, models, isRegression } = live.overview;
  const named = (names) => names.map((name) => [name, name]);
  const outcomes = [];
  const whose = models.length > 1 ? " of the first model" : "";
  if (data.hasLabels) outcomes.push(["wrong", `Mistakes${whose}`], ["right", `Right answers${whose}`]);
  if (data.hasLabels && whose) {
    outcomes.push(["regressed", "Only the second is wrong"], ["fixed", "Only the first is wrong"]);
  }
  form.elements.predicted.previousSibling.textContent = whose ? "Predicted by the first" : "Predicted";
  if (models.length > 1 && !isRegression) outcomes.push(["disagree", "Models disagree"]);
  const findings = live.audit?.findings ?? [];
  return {
    outcome: outcomes,
    label: data.hasLabels ? named(classes) : [],
    predicted: isRegression ? [] : named(classes),
    problem: findings.flatMap(({ title, textCount }, place) => (textCount ? [[String(place), title]] : [])),
    column: named(data.columns),
  };
}
