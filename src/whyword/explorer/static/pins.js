// Pinned wordings, and what the typed text changes against each.

import { answerTo, goodAnswerTo } from "./answers.js";
import { button, byId, element, quiet, redraw } from "./dom.js";
import { bestExplanation, change, explanation, modelNumbers } from "./questions.js";
import { changed, currentText, isBlank, isSame, live, openText, state } from "./state.js";
import { failure, modelName } from "./verdicts.js";
import { difference, plainText, shadedText } from "./words.js";

// More would not be taken in together.
const MAX_PINS = 4;

export function setUpPins() {
  byId("pin").addEventListener("click", () => {
    if (isPinned(currentText())) unpin(currentText());
    else if (state.pins.length < MAX_PINS) state.pins = [...state.pins, currentText()];
    else live.notice = `There is room for ${MAX_PINS} pins. Unpin one first.`;
    changed();
  });
}

const isPinned = (text) => state.pins.some((pin) => isSame(pin, text));

function unpin(text) {
  state.pins = state.pins.filter((pin) => !isSame(pin, text));
  live.notice = "";
  changed();
}

export function drawPins() {
  byId("pin").disabled = isBlank(currentText());
  byId("pin").textContent = isPinned(currentText()) ? "Unpin this wording" : "Pin this wording";
  const answers = state.pins.map((pin) => modelNumbers().map((model) => answersOn(pin, model)));
  const inputs = [state.pins, ...state.pins.map((pin) => isSame(pin, currentText()))];
  redraw(byId("pins"), [...inputs, ...answers.flat().flatMap(Object.values)], () =>
    state.pins.map((pin, place) => pinned(pin, place, answers[place])),
  );
}

function answersOn(pin, model) {
  const asked = change(model, pin);
  const error = answerTo(explanation(model, pin, "quick"))?.error;
  return { model, shown: bestExplanation(model, pin), error, effect: asked && goodAnswerTo(asked) };
}

function pinned(pin, place, answers) {
  const isTyped = isSame(pin, currentText());
  const heading = element(
    "div.heading",
    {},
    element("h3", {}, state.pins.length > 1 ? `Pinned wording ${place + 1}` : "Pinned wording"),
    !isTyped && button(".link", `open ${place}`, "Go back to it", () => openText(pin)),
    button(".link", `unpin ${place}`, "Unpin", () => unpin(pin)),
  );
  if (isTyped) return [heading, quiet("It is the text above. Edit that, and see here what changes.")];

  const wordings = answers.map(({ model, shown, error }) => {
    if (shown) return element("div", {}, modelName(model), shadedText(shown), quiet(shown.reason));
    return element("div", {}, modelName(model), plainText(pin), error && failure(error, `pin ${place}`, "quick"));
  });
  const effects = answers.filter(({ effect }) => effect);
  const sentences = effects.map(({ model, effect }) => [modelName(model), element("p.change", {}, effect.sentence)]);
  const edits = effects.length > 0 && difference(effects[0].effect.difference, sentences);
  return [heading, element("div.pin.by-model", {}, wordings), edits];
}
