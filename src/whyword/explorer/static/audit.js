// The audit's problems, the user's verdicts on its features, and the cases that were added to it.

import { post } from "./api.js";
import { button, byId, count, element, isolated, quiet, redraw } from "./dom.js";
import { goToText } from "./editor.js";
import { showTextsOf } from "./filters.js";
import { changed, live } from "./state.js";

// As in the audit's own summary.
const LEADING_PROBLEMS = 5;
const VERDICTS = { accept: ["Accept", "Accepted as fair"], reject: ["Reject", "Rejected as a shortcut"] };

const unfolded = new Set();
// `key` is that of the control beside which it is shown.
let problem = { key: null, message: "" };

export function setUpAudit() {
  byId("audit").hidden = byId("to-audit").hidden = false;
  send("audit", "audit");
}

/** Each of the audit's routes answers with all of it, as the folder holds it now. */
async function send(key, route, body) {
  try {
    live.audit = await post(route, body);
    problem = { key: null, message: "" };
  } catch (error) {
    problem = { key, message: route === "audit" ? error.message : `Nothing was written. ${error.message}` };
  }
  changed();
}

const problemAt = (key) => problem.key === key && element("p.warning", { role: "alert" }, problem.message);

export function drawAudit() {
  redraw(byId("findings"), [live.audit, problem], () => [problemAt("audit"), live.audit && contentOf(live.audit)]);
}

function contentOf({ folder, model, findings, cases, whyNoCases, canRestore }) {
  const placed = findings.map((finding, place) => ({ ...finding, place }));
  const problems = placed.filter(({ isProblem }) => isProblem);
  const lesser = problems.slice(LEADING_PROBLEMS);
  const cues = placed.filter(({ isProblem }) => !isProblem);
  const advice = "Accept a feature that is a fair ground for a decision, and reject one that is a shortcut.";
  return [
    quiet("Of ", isolated(model), `. ${advice} That is written to the folder `, isolated(folder), " at once."),
    problems.length
      ? element("ol.numbered", {}, problems.slice(0, LEADING_PROBLEMS).map(leadingProblem))
      : element("p", {}, "The audit could show no problem."),
    folded("lesser", count(lesser.length, "lesser problem"), lesser.map(listedFinding)),
    folded("cues", count(cues.length, "other feature"), cues.map(listedFinding)),
    element("h3", {}, "Cases that must be right"),
    quiet(whyNoCases || "whyword check fails a model that gets one of these wrong. Add one under the typed text."),
    cases.map(listedCase),
    canRestore && button(".link", "restore", "Put the removed case back", () => send("restore", "restore")),
    problemAt("restore"),
  ];
}

function folded(name, title, items) {
  if (!items.length) return [];
  const ontoggle = ({ target }) => (target.open ? unfolded.add(name) : unfolded.delete(name));
  const summary = element("summary", {}, title);
  return element("details.folded", { open: unfolded.has(name) ? "" : null, ontoggle }, summary, items);
}

function leadingProblem(finding) {
  const advice = finding.advice && element("span.advice", {}, finding.advice);
  return element("li", {}, finding.sentence, advice, actions(finding), problemAt(finding.place));
}

const listedFinding = (finding) => [
  element("div.listed", {}, element("span", {}, finding.sentence), actions(finding)),
  problemAt(finding.place),
];

function actions(finding) {
  const { place, cue, textCount } = finding;
  const label = `Show ${count(textCount, "text")}`;
  const texts = textCount > 0 && button(".link", `texts ${place}`, label, () => showTextsOf(place));
  const verdicts = cue && Object.keys(VERDICTS).map((verdict) => verdictButton(finding, verdict));
  const judging = cue && element("span.judging", { role: "group", "aria-label": cue }, verdicts);
  return (texts || judging) && element("div.bar-of-tools", {}, judging, texts);
}

/** A second press takes the verdict back. */
function verdictButton({ place, cue, verdict: given }, verdict) {
  const isGiven = verdict === given;
  const judge = () => send(place, "judge", { cue, verdict: isGiven ? null : verdict });
  return button(".small", `${verdict} ${place}`, VERDICTS[verdict][Number(isGiven)], judge, {
    "aria-pressed": isGiven,
  });
}

function listedCase({ text, excerpt, label }, place) {
  const key = `case ${place}`;
  const tools = [
    element("span.tag", {}, isolated(label)),
    button(".link", `open ${key}`, "Open", () => goToText(text)),
    button(".link", `remove ${key}`, "Remove", () => send(key, "require", { text, labels: null })),
  ];
  const content = element("span", { dir: "auto" }, excerpt);
  return [element("div.listed", {}, content, element("div.bar-of-tools", {}, tools)), problemAt(key)];
}
