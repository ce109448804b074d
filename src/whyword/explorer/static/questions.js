// Which questions the page has, and when it may ask them.

import { answerTo, forgetFailures, goodAnswerTo, question } from "./answers.js";
import { changed, choices, currentText, isBlank, isSame, live, state } from "./state.js";

// In milliseconds since the last key. A prediction waits out only a burst of keys, and the colours a short pause.
export const PAUSES = { prediction: 30, colours: 180 };

// What the user has asked for by a button or a key. It lapses when the text or the target changes.
let requested = { subject: null, kinds: new Set() };

export const modelNumbers = () => live.overview.models.map((_, number) => number);

export const prediction = (model, text) => question("predict", { model, text });
export const explanation = (model, text, stage) => question("explain", { model, text, stage, target: choices.target });
export const flips = (model) => question("flip", { model, text: currentText(), target: choices.target });
export const stress = (model) => question("stress", { model, text: currentText() });
export const similar = () => question("similar", { text: currentText() });

export const bestExplanation = (model, text) =>
  goodAnswerTo(explanation(model, text, "better")) ?? goodAnswerTo(explanation(model, text, "quick"));

/** From a pinned wording to the typed one. Null until both are explained. */
export function change(model, pin) {
  const [before, after] = [pin, currentText()].map((text) => bestExplanation(model, text)?.record);
  if (!before || !after || isSame(pin, currentText())) return null;
  return question("change", { before, after }, [model, pin, currentText(), choices.target]);
}

/** `kind` is "quick", "better", "flips" or "stress". */
export function request(kind) {
  forgetFailures();
  requested.kinds.add(kind);
  live.typedAt = -Infinity;
  changed();
}

export const isRequested = (kind) => !live.outage && requested.kinds.has(kind);

/** A paid server is asked nothing without a request. */
export const mayExplain = (stage) => !live.overview.isPaid || isRequested(stage) || isRequested("better");

/** Those that should be under way now. Each waits for the one before it, so few connections are open at once. */
export function openQuestions() {
  const text = currentText();
  const subject = JSON.stringify([text, choices.target, live.outage]);
  if (subject !== requested.subject) requested = { subject, kinds: new Set() };
  const pause = performance.now() - live.typedAt;
  if (live.outage || pause < PAUSES.prediction) return [];
  if (isBlank(text)) return firstOpen(aboutPins());

  const models = modelNumbers();
  const predictions = mayExplain("quick") ? models.map((model) => prediction(model, text)) : [];
  if (pause < PAUSES.colours) return predictions;
  const predicted = models.filter((model) => goodAnswerTo(prediction(model, text)));
  const colours = (stage) => (mayExplain(stage) ? predicted.map((model) => explanation(model, text, stage)) : []);
  const changes = state.pins.flatMap((pin) => models.map((model) => change(model, pin)));
  return [
    ...predictions,
    ...firstOpen([...colours("quick"), ...aboutPins(["quick"]), ...colours("better"), ...aboutPins(["better"])]),
    ...firstOpen(isRequested("stress") ? models.map(stress) : []),
    ...firstOpen(isRequested("flips") ? models.map(flips) : []),
    ...firstOpen(changes.filter(Boolean)),
    ...(live.status?.isTrainingRead ? [similar()] : []),
  ];
}

function aboutPins(stages = ["quick", "better"]) {
  const pinned = state.pins.flatMap((pin) => modelNumbers().map((model) => [model, pin]));
  const open = pinned.filter(([model, pin]) => !goodAnswerTo(explanation(model, pin, "better")));
  return stages.filter(mayExplain).flatMap((stage) => open.map(([model, pin]) => explanation(model, pin, stage)));
}

const firstOpen = (questions) => questions.filter((asked) => !answerTo(asked)).slice(0, 1);
