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
// The place of the group whose members are shown before it is rejected.
let confirming = null;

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
  askAbout(null);
}

function askAbout(place) {
  confirming = place;
  changed();
}

const problemAt = (key) => problem.key === key && element("p.warning", { role: "alert" }, problem.message);

export function drawAudit() {
  redraw(byId("findings"), [live.audit, problem, confirming], () => [
    problemAt("audit"),
    live.audit && contentOf(live.audit),
  ]);
}

function contentOf({ folder, model, findings, cases, whyNoCases, canRestore }) {
  const placed = findings.map((finding, place) => ({ ...finding, place }));
  const problems = placed.filter(({ isProblem }) => isProblem);
  const lesser = problems.slice(LEADING_PROBLEMS);
  const features = placed.filter(({ isProblem }) => !isProblem);
  const advice = "Accept a feature that is a fair ground for a decision, and reject one that is a shortcut.";
  return [
    quiet("Of ", isolated(model), `. ${advice} That is written to the folder `, isolated(folder), " at once."),
    problems.length
      ? element("ol.numbered", {}, problems.slice(0, LEADING_PROBLEMS).map(leadingProblem))
      : element("p", {}, "The audit could show no problem."),
    folded("lesser", count(lesser.length, "lesser problem"), lesser.map(listedFinding)),
    folded("features", count(features.length, "other feature"), features.map(listedFinding)),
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
  return element("li", {}, described(finding), advice, actions(finding), below(finding));
}

const listedFinding = (finding) => [element("div.listed", {}, described(finding), actions(finding)), below(finding)];

function described({ sentence, feature, className, example }) {
  const tag = feature && className && [element("span.tag", {}, isolated(className)), " "];
  const words = example && [example[0], element("mark", {}, example[1]), example[2]];
  return element("div", {}, tag, sentence, words && element("p.quiet.example", { dir: "auto" }, words));
}

const below = (finding) => [confirming === finding.place && groupToReject(finding), problemAt(finding.place)];

function groupToReject({ place, feature, members }) {
  const names = [feature, ...members].map((name) => [element("code", {}, isolated(name)), " "]);
  const reject = () => send(place, "judge", { feature, verdict: "reject" });
  const tools = [
    button(".small", `reject all ${place}`, `Reject all ${names.length}`, reject),
    button(".link", `cancel ${place}`, "Cancel", () => askAbout(null)),
  ];
  const question = element("p", { role: "alert" }, "These are rejected together: ", names);
  return element("div", {}, question, element("div.bar-of-tools", {}, tools));
}

function actions(finding) {
  const { place, feature, textCount } = finding;
  const label = `Show ${count(textCount, "text")}`;
  const texts = textCount > 0 && button(".link", `texts ${place}`, label, () => showTextsOf(place));
  const verdicts = feature && Object.keys(VERDICTS).map((verdict) => verdictButton(finding, verdict));
  const judging = feature && element("span.judging", { role: "group", "aria-label": feature }, verdicts);
  return (texts || judging) && element("div.bar-of-tools", {}, judging, texts);
}

/** A second press takes the verdict back. */
function verdictButton({ place, feature, members, verdict: given }, verdict) {
  const isGiven = verdict === given;
  const asksFirst = verdict === "reject" && !isGiven && members.length > 0;
  const toggle = () => send(place, "judge", { feature, verdict: isGiven ? null : verdict });
  const judge = () => (asksFirst ? askAbout(place) : toggle());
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
