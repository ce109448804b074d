// Each model's answer to the typed text: its prediction, its reason and the shaded words.

import { answerTo } from "./answers.js";
import { button, byId, element, isolated, quiet, redraw, setText } from "./dom.js";
import { bestExplanation, explanation, mayExplain, modelNumbers, prediction, request } from "./questions.js";
import { currentText, isBlank, live, partsOf } from "./state.js";
import { openWordMenu } from "./word-menu.js";
import { colourKey, plainText, shadedText } from "./words.js";

// As many as the server draws.
const MAX_BARS = 5;

export function drawVerdicts() {
  const text = currentText();
  const verdicts = modelNumbers().map((model) => ({
    model,
    predicted: answerTo(prediction(model, text)),
    quick: answerTo(explanation(model, text, "quick")),
    better: answerTo(explanation(model, text, "better")),
  }));
  const inputs = [...partsOf(text), mayExplain("quick"), mayExplain("better"), live.outage];
  redraw(byId("verdicts"), [...inputs, ...verdicts.flatMap(Object.values)], () => {
    if (isBlank(text)) return element("div.verdict.empty", {}, invitation());
    const cards = verdicts.map((verdict) => card(verdict, text));
    return element("div.by-model", {}, cards);
  });
  setText(byId("spoken"), bestExplanation(0, text)?.reason ?? "");
}

function invitation() {
  const how = live.overview.data ? "Type a text, or open one from the data below." : "Type or paste a text.";
  return `${how} Its words take the colour of the answer that they speak for.`;
}

/** Only where two models answer. */
export const modelName = (model) =>
  live.overview.models.length > 1 && element("p.model-name", {}, isolated(live.overview.models[model]));

export const failure = (message, key, kind) =>
  element(
    "p.warning",
    { role: "alert" },
    message,
    button(".link", `retry ${key}`, "Try again", () => request(kind)),
  );

function card(verdict, text) {
  const { model, predicted } = verdict;
  if (predicted?.error) return element("div.verdict", {}, modelName(model), failure(predicted.error, model, "quick"));
  return element("div.verdict", {}, modelName(model), predictionOf(predicted), reasonOf(verdict, text));
}

function predictionOf(predicted) {
  if (!predicted) {
    return element("div.prediction", {}, element("p.decision.waiting", {}, "…"), element("div.bars", {}, emptyBars()));
  }
  const certainty = element("small", {}, predicted.certainty);
  const decision = element("p.decision", {}, isolated(predicted.decision), " ", certainty);
  return element("div.prediction", {}, decision, element("div.bars", {}, predicted.bars.map(bar)));
}

/** They hold the place, so that nothing jumps while one types. */
function emptyBars() {
  const { classes, isRegression } = live.overview;
  const names = classes.length > MAX_BARS ? Array(MAX_BARS).fill("…") : classes;
  return isRegression ? [] : names.map((name) => bar({ name, share: 0, text: "" }));
}

function bar({ name, share, text, colour, isDecided }) {
  const weight = isDecided ? ".decided" : "";
  const meter = element("span.meter", { "--share": `${100 * share}%`, "--tint": colour });
  return [element(`span${weight}`, {}, isolated(name)), meter, element(`span.share${weight}`, {}, text)];
}

function reasonOf({ model, quick, better }, text) {
  const shown = bestExplanation(model, text);
  if (!shown) {
    const error = quick?.error ?? better?.error;
    const isTooLong = partsOf(text).join("").length > live.overview.maxCharacters;
    const reason = error ? failure(error, model, "quick") : element("p.reason.waiting", {}, whyNoColours());
    return [reason, !isTooLong && plainText(text), quiet("\u00a0")];
  }
  const method = element("span.which-method", {}, describeMethod(shown, model, better));
  return [
    element("p.reason", {}, shown.reason),
    shadedText(shown, { key: `word ${model}`, open: openWordMenu }),
    element("p.key.quiet", {}, colourKey(shown), element("span.hint", {}, "Click a word to change it."), method),
    shown.record.notes.map((note) => quiet(note)),
    better?.error && failure(`The better method failed. ${better.error}`, model, "better"),
  ];
}

function whyNoColours() {
  if (live.outage) return "";
  return mayExplain("quick") ? "" : "Press Ctrl+Enter to ask. That takes about one request for each word.";
}

function describeMethod(shown, model, better) {
  const method = `${shown.method}, ${shown.cost}.`;
  if (shown === better) return `Better method: ${method}`;
  if (better || live.outage) return `Quick method: ${method}`;
  if (mayExplain("better")) return `Quick method: ${method} A better one is on its way…`;
  const label = `Use a better one (up to ${live.overview.budget} requests a text)`;
  return [`Quick method: ${method} `, button(".link", `better ${model}`, label, () => request("better"))];
}
