// The text fields, and the choices right under them.

import { goodAnswerTo } from "./answers.js";
import { byId, count, setChoices, setText } from "./dom.js";
import { PAUSES, prediction, request } from "./questions.js";
import { changed, choices, currentText, isBlank, isSame, live, openText, state } from "./state.js";

// A timer may fire a little before the clock says that its time is up.
const TIMER_MARGIN = 2;
const FIELDS = ["first", "second"];

let timers = [];

export function setUpEditor() {
  state.isPair ??= live.overview.hasPairs;
  for (const name of FIELDS) {
    byId(name).addEventListener("input", () => noteTyping(name));
    byId(name).addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !isBlank(currentText())) request("quick");
    });
  }
  byId("is-pair").addEventListener("change", (event) => {
    state.isPair = event.target.checked;
    changed();
  });
  byId("target").addEventListener("change", (event) => {
    choices.target = event.target.value || null;
    changed();
  });
  byId("ask").addEventListener("click", () => request("quick"));
  byId("undo").addEventListener("click", () => step(state.earlierTexts, state.laterTexts));
  byId("redo").addEventListener("click", () => step(state.laterTexts, state.earlierTexts));
  byId("ask").hidden = byId("requests").hidden = !live.overview.isPaid;
  byId("bench").disabled = false;
  if (!location.hash) byId("first").focus({ preventScroll: true });
}

function step(from, to) {
  openText(from.pop(), to);
  if (!from.length) byId("first").focus();
}

function noteTyping(name) {
  state[name] = byId(name).value;
  live.typedAt = performance.now();
  live.notice = "";
  timers.forEach(clearTimeout);
  timers = Object.values(PAUSES).map((pause) => setTimeout(changed, pause + TIMER_MARGIN));
  changed();
}

/** Open a text from further down the page, and go to it. */
export function goToText(text) {
  openText(text);
  byId("try").scrollIntoView();
  byId("verdicts").focus({ preventScroll: true });
}

export function drawEditor() {
  for (const name of FIELDS) {
    // A field spells every line break as \n, while a text from a file stays as it is until it is edited.
    if (byId(name).value !== state[name].replace(/\r\n?/g, "\n")) byId(name).value = state[name];
  }
  byId("second").hidden = !state.isPair;
  byId("is-pair").checked = state.isPair;
  byId("undo").hidden = !state.earlierTexts.length;
  byId("redo").hidden = !state.laterTexts.length;
  byId("is-pair").parentElement.hidden = !live.overview.takesPairs && !live.overview.hasPairs && !state.isPair;
  byId("ask").disabled = isBlank(currentText());
  setText(byId("requests"), `${count(live.status?.requests ?? 0, "request")} sent`);
  setText(byId("origin"), describeOrigin());
  drawTargets();
}

function drawTargets() {
  const { overview } = live;
  // A function shows its classes only by answering.
  overview.classes = goodAnswerTo(prediction(0, currentText()))?.classes ?? overview.classes;
  const byDefault = ["", overview.isRegression ? "the largest value" : "the predicted class"];
  setChoices(byId("target"), [byDefault, ...overview.classes.map((name) => [name, name])], choices.target ?? "");
  byId("target-choice").hidden = overview.classes.length === 1;
}

/** The row that the typed text is, until it is edited. */
export const openRow = () => (isSame(choices.row?.text, currentText()) ? choices.row : null);

// Two models may spell and order their classes differently.
const folded = (classes) => classes.map((name) => name.toLowerCase()).sort();

function describeOrigin() {
  const row = openRow();
  if (!row) return "";
  if (!row.label) return `From ${row.place}`;
  const { models, isRegression } = live.overview;
  const isWrong = (_, model) => {
    const decided = goodAnswerTo(prediction(model, row.text))?.decided;
    return decided && !isRegression && !isSame(folded(decided), folded(row.classes));
  };
  const mistakes = models.filter(isWrong).map((name) => ` The answer of ${name} is wrong.`);
  return `From ${row.place}, labelled ${row.label}.${mistakes.join("")}`;
}
