// The training texts that stand beside the typed one.

import { answerTo } from "./answers.js";
import { button, byId, element, isolated, quiet, redraw } from "./dom.js";
import { goToText } from "./editor.js";
import { similar } from "./questions.js";
import { currentText, isBlank, live } from "./state.js";

export function drawSimilar() {
  byId("similar").hidden = !live.overview.hasTraining;
  const answer = answerTo(similar());
  const inputs = [answer, live.status?.isTrainingRead, isBlank(currentText())];
  redraw(byId("similar"), inputs, () => [element("h3", {}, "Similar training texts"), contentOf(answer)]);
}

function contentOf(answer) {
  if (!live.status?.isTrainingRead) return quiet("Reading the training set…");
  if (isBlank(currentText())) return quiet("Those that share the rarest words with yours will stand here.");
  if (!answer) return [];
  if (answer.error) return quiet(answer.error);
  return answer.texts.length ? answer.texts.map(entry) : quiet("None shares a telling word with this text.");
}

function entry({ text, excerpt, label, likeness }, place) {
  const tag = label && element("span.tag", {}, isolated(label));
  const content = [
    element("span.excerpt", { dir: "auto" }, excerpt),
    element("span.facts", {}, tag, isolated(likeness)),
  ];
  return button(".entry", `similar ${place}`, content, () => goToText(text));
}
