// Saving what is on screen as one file, which needs no server.

import { byId, element } from "./dom.js";
import { bestExplanation, modelNumbers } from "./questions.js";
import { currentText, state } from "./state.js";

const SAVED_PARTS = "#title, #origin, #verdicts, #pins, #flips, #stressed";
const HEAD = `<!doctype html><html lang="en"><meta charset="utf-8"><title>Why the model gave this answer</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">`;
const CAVEAT =
  "A word has the colour of the answer that it speaks for, and more colour means more weight. " +
  "The weights are estimates of what the model does, and do not show that it is right.";

export function setUpSaving() {
  byId("save").addEventListener("click", save);
}

export function drawSaving() {
  const isExplained = (text) => modelNumbers().some((model) => bestExplanation(model, text));
  byId("save").disabled = ![currentText(), ...state.pins].every(isExplained);
}

function save() {
  const parts = [...document.querySelectorAll(SAVED_PARTS)].map((part) => part.cloneNode(true));
  const main = element("main", {}, parts, element("p.quiet", {}, CAVEAT));
  for (const control of main.querySelectorAll("button, .hint, .which-method")) control.remove();
  for (const word of main.querySelectorAll("[role=button]")) {
    for (const name of ["role", "tabindex", "aria-haspopup"]) word.removeAttribute(name);
  }
  const styles = [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules].map((rule) => rule.cssText));
  // The browser escapes every text in `outerHTML`.
  const page = `${HEAD}<style>${styles.join("\n")}</style><body class="whyword">${main.outerHTML}`;
  const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  element("a", { href, download: "whyword-explanation.html" }).click();
}
