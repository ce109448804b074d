// The form that adds the typed text, with its right label, to the cases that `whyword check` replays.

import { post } from "./api.js";
import { byId, element, isolated, redraw, setText } from "./dom.js";
import { openRow } from "./editor.js";
import { attempt, currentText, isBlank, isSame, live } from "./state.js";

const form = byId("keep-case");

export function setUpCases() {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const labels = new FormData(form).getAll("label").filter(Boolean);
    attempt(async () => {
      live.audit = await post("require", { text: currentText(), labels });
    });
  });
}

export function drawCases() {
  const { audit } = live;
  form.hidden = !audit || Boolean(audit.whyNoCases);
  if (form.hidden) return;
  const text = currentText();
  const kept = audit.cases.find((stored) => isSame(stored.text, text));
  // A label that was chosen for one text is never left standing for another.
  const suggested = kept ? [kept.label] : (openRow()?.classes ?? []);
  redraw(byId("case-labels"), [JSON.stringify(text)], () => labelChoice(audit, suggested));
  byId("add-case").disabled = isBlank(text);
  setText(byId("case-state"), kept ? `Kept as ${kept.label}.` : "");
}

function labelChoice({ labels, takesSeveral }, suggested) {
  const isSuggested = (label) => suggested.some((name) => name?.toLowerCase() === label.toLowerCase());
  if (takesSeveral) {
    return labels.map((value) => {
      const box = element("input", { type: "checkbox", name: "label", value, checked: isSuggested(value) ? "" : null });
      return element("label", {}, box, isolated(value));
    });
  }
  const options = labels.map((label) => new Option(label, label, false, isSuggested(label)));
  return element("label", {}, "Right label", element("select", { name: "label" }, new Option("Choose…", ""), options));
}
