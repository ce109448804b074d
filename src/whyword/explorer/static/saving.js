// Saving what is on screen as one file.

import { goodAnswerTo } from "./answers.js";
import { post } from "./api.js";
import { byId, element } from "./dom.js";
import { bestExplanation, flips, modelNumbers, similar, stress } from "./questions.js";
import { attempt, currentText, isSame, state } from "./state.js";

// A browser reads the file some time after the click.
const KEEP_FILE_MILLISECONDS = 60_000;

export function setUpSaving() {
  byId("save").addEventListener("click", () => attempt(save));
}

/** Those that have explained the typed text. */
const answeringModels = () => modelNumbers().filter((model) => bestExplanation(model, currentText()));

export function drawSaving() {
  byId("save").disabled = !answeringModels().length;
}

async function save() {
  const models = answeringModels();
  const texts = [...state.pins.filter((pin) => !isSame(pin, currentText())), currentText()];
  const wordings = texts.map((text) => models.map((model) => bestExplanation(model, text)?.record));
  if (!wordings.flat().every(Boolean))
    throw new Error("A pinned wording has no colours. Wait for them or, if it failed, unpin it.");
  const answersTo = (ask) => models.map((model) => goodAnswerTo(ask(model))).filter(Boolean);
  const screen = { wordings, flips: answersTo(flips), stress: answersTo(stress) };
  const { page } = await post("save", { ...screen, similar: goodAnswerTo(similar())?.texts ?? [] });

  const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  element("a", { href, download: "whyword-explanation.html" }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_MILLISECONDS);
}
