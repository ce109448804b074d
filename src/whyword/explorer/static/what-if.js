// The two buttons that edit the text for the user: to flip its answer, and in ways that should not.

import { answerTo } from "./answers.js";
import { button, byId, element, isolated, quiet, redraw } from "./dom.js";
import { goToText } from "./editor.js";
import { flips, isRequested, modelNumbers, request, stress } from "./questions.js";
import { currentText, isBlank, live } from "./state.js";
import { failure, modelName } from "./verdicts.js";
import { difference } from "./words.js";

const PARTS = [
  { kind: "flips", trigger: "flip", place: "flips", ask: flips, title: "Edits that flip it", draw: offers },
  { kind: "stress", trigger: "stress", place: "stressed", ask: stress, title: "Robustness tests", draw: trials },
];
const WAITING = { flips: "Trying edits. The first search may download a model…", stress: "Trying edits…" };

export function setUpWhatIf() {
  for (const { kind, trigger, place } of PARTS) {
    byId(trigger).addEventListener("click", () => {
      request(kind);
      byId(place).scrollIntoView({ block: "nearest" });
    });
  }
  byId("flip").hidden = live.overview.isRegression;
  if (live.overview.isPaid) byId("flip").append(` (up to ${live.overview.budget} requests a model)`);
}

export function drawWhatIf() {
  for (const { kind, trigger, place, ask, title, draw } of PARTS) {
    byId(trigger).disabled = isBlank(currentText()) || Boolean(live.outage);
    const answers = modelNumbers().map((model) => answerTo(ask(model)));
    const contentOf = (answer, model) => {
      if (!answer) return quiet(isRequested(kind) ? WAITING[kind] : "Not asked.");
      if (answer.error) return failure(answer.error, model, kind);
      return [element("p", {}, answer.summary), draw(answer, model), answer.notes.map((note) => quiet(note))];
    };
    redraw(byId(place), [isRequested(kind), ...answers], () => {
      if (!isRequested(kind) && !answers.some(Boolean)) return [];
      const columns = answers.map((answer, model) => element("div", {}, modelName(model), contentOf(answer, model)));
      const heading = element("div.heading", {}, element("h3", {}, title));
      return [heading, element("div.by-model", { "aria-live": "polite" }, columns)];
    });
  }
}

const tryButton = (key, text) => button(".link", key, "Try it", () => goToText(text));

function offers(answer, model) {
  return answer.offers.map((offer, place) => {
    const caption = element("figcaption.quiet", {}, offer.sentence, " ", tryButton(`${model} ${place}`, offer.edited));
    return difference(offer.difference, caption);
  });
}

function trials(answer, model) {
  const rows = answer.trials.map((trial, place) => {
    const mark = trial.hasChanged && [" ", element("span.tag.wrong", {}, "changed")];
    const cells = [trial.condition, [isolated(trial.answer), mark], tryButton(`${model} ${place}`, trial.edited)];
    const drawn = cells.map((cell) => element("td", {}, cell));
    return element(trial.hasChanged ? "tr.changed" : "tr", {}, drawn);
  });
  return element("table.trials", {}, element("tbody", {}, rows));
}
