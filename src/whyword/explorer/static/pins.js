// Pinned wordings, and what the typed text changes against each.

import { answerTo, goodAnswerTo } from "./answers.js";
import { button, byId, element, redraw } from "./dom.js";
import { bestExplanation, change, explanation, modelNumbers } from "./questions.js";
import { changed, currentText, isBlank, isSame, openText, state } from "./state.js";
import { failure, modelName } from "./verdicts.js";
import { plainText, shadedText } from "./words.js";

export function setUpPins() {
  byId("pin").addEventListener("click", () => {
    if (isPinned(currentText())) unpin(currentText());
    else state.pins = [...state.pins, currentText()];
    changed();
  });
}

const isPinned = (text) => state.pins.some((pin) => isSame(pin, text));

function unpin(text) {
  state.pins = state.pins.filter((pin) => !isSame(pin, text));
  changed();
}

export function drawPins() {
  byId("pin").disabled = isBlank(currentText());
  byId("pin").textContent = isPinned(currentText()) ? "Unpin this wording" : "Pin this wording";
  const answers = state.pins.map((pin) => modelNumbers().map((model) => answersOn(pin, model)));
  const inputs = [state.pins, ...state.pins.map((pin) => isSame(pin, currentText()))];
  redraw(byId("pins"), [...inputs, ...answers.flat().flatMap(Object.values)], () => {
    if (!state.pins.length) return [];
    const rows = state.pins.map((pin, place) => pinned(pin, place, answers[place]));
    const heading = element("div.heading", {}, element("h3", {}, "Pinned wordings, and what the text above changes"));
    return [heading, element("table.wordings", {}, element("tbody", {}, rows))];
  });
}

function answersOn(pin, model) {
  const asked = change(model, pin);
  const error = answerTo(explanation(model, pin, "quick"))?.error;
  return { model, shown: bestExplanation(model, pin), error, effect: asked && goodAnswerTo(asked) };
}

function pinned(pin, place, answers) {
  const isTyped = isSame(pin, currentText());
  const effects = answers.map(({ model, shown, error, effect }) => [
    modelName(model),
    effect ? element("p.change", {}, effect.sentence) : shown?.reason,
    !shown && error && failure(error, `pin ${place}`, "quick"),
  ]);
  const tools = [
    !isTyped && button(".link", `open ${place}`, "Open", () => openText(pin)),
    " ",
    button(".link", `unpin ${place}`, "Unpin", () => unpin(pin)),
  ];
  const cells = [answers[0].shown ? shadedText(answers[0].shown) : plainText(pin), effects, tools];
  const drawn = cells.map((cell) => element("td", {}, cell));
  return element("tr", {}, drawn);
}
