// The page on which live texts are labelled, with one key each or, among many classes, by typing part of a name.

import { post } from "./api.js";
import { button, byId, element, isolated, redraw, setText, showMessage } from "./dom.js";

const MOST_CLASSES_WITH_KEYS = 9;
const filter = byId("filter");
// This tab's answers, the latest last. They can still be undone after a reload.
const answers = JSON.parse(sessionStorage.getItem("live-answers") ?? "[]");
// Of independent labels, those chosen so far.
let chosen = [];
let highlighted = 0;
let isWaiting = false;
let view = null;

const usesKeys = () => view.classes.length <= MOST_CLASSES_WITH_KEYS;
const wordsOf = (name) =>
  name
    .toLowerCase()
    .split(/[\s_-]+/)
    .filter(Boolean);

function keyOf(name) {
  if (view.others.includes(name)) return name[0];
  // Nobody should press 1 for the class 0.
  return view.classes.every((one) => /^\d$/.test(one)) ? name : String(view.classes.indexOf(name) + 1);
}

/** The answers that hold all typed words. The shortest come first, so that a whole name finds itself. */
function matches() {
  const typed = wordsOf(filter.value);
  const found = [...view.classes, ...view.others].filter((name) =>
    typed.every((word) => name.toLowerCase().includes(word)),
  );
  return typed.length ? found.sort((one, other) => one.length - other.length) : found;
}

/** A key that is pressed meanwhile is ignored: it cannot be meant for a text that is not yet on the screen. */
async function send(route, body, onSuccess) {
  if (isWaiting) return;
  isWaiting = true;
  try {
    view = await post(route, body);
    onSuccess?.();
    [chosen, highlighted, filter.value] = [[], 0, ""];
    byId("text").scrollTop = 0;
    showMessage(byId("problem"), "");
  } catch (error) {
    showMessage(byId("problem"), body ? `That was not stored. ${error.message}` : error.message);
  }
  isWaiting = false;
  if (view) draw();
  sessionStorage.setItem("live-answers", JSON.stringify(answers));
}

function store(label, shown = label) {
  const { next } = view;
  if (next) send("label", { ...next, label }, () => answers.push({ ...next, shown }));
}

function choose(name) {
  if (!view.takesSeveral || view.others.includes(name)) return store(name);
  chosen = chosen.includes(name) ? chosen.filter((one) => one !== name) : [...chosen, name];
  [highlighted, filter.value] = [0, ""];
  draw();
}

const storeChosen = () => chosen.length && store(JSON.stringify(chosen), chosen.join(", "));
const undo = () => answers.length && send("label", { ...answers.at(-1), label: null }, () => answers.pop());

/** What the key does, or nothing if it is the browser's. */
function actionOf({ key, ctrlKey, metaKey, altKey, target }) {
  if (ctrlKey || metaKey || altKey) return key === "z" && !altKey && !filter.value && undo;
  if (key === "Enter") {
    if (target.matches("button, a")) return null;
    const name = filter.value.trim() && matches()[highlighted];
    return name ? () => choose(name) : !filter.value && storeChosen;
  }
  if (usesKeys()) {
    const name = matches().find((one) => keyOf(one) === key.toLowerCase());
    return name ? () => choose(name) : key.toLowerCase() === "u" && undo;
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (!step || target !== filter) return null;
  return () => {
    highlighted = Math.max(Math.min(highlighted + step, matches().length - 1), 0);
    draw();
  };
}

function choiceButton(name, place) {
  const isOther = view.others.includes(name);
  const options = {
    "aria-current": Boolean(filter.value.trim()) && place === highlighted,
    "aria-pressed": view.takesSeveral && !isOther ? chosen.includes(name) : null,
  };
  const label = [usesKeys() && element("kbd", {}, keyOf(name)), isolated(name)];
  return button(isOther ? ".other" : "", name, label, () => choose(name), options);
}

function draw() {
  const { next, labelled, goal, takesSeveral } = view;
  const last = answers.at(-1);
  byId("labelling").hidden = false;
  Object.assign(byId("progress"), { max: goal, value: labelled });
  setText(
    byId("count"),
    labelled < goal
      ? `${labelled} of ${goal} labelled`
      : `${labelled} labelled. Audit again for the live accuracy, or go on.`,
  );
  byId("undo").disabled = !last;
  setText(byId("last"), last ? `${last.shown}: ${[last.text].flat().join(" ‖ ")}` : "");
  const parts = next ? [next.text].flat() : ["Every live text has an answer."];
  redraw(byId("text"), [JSON.stringify(next)], () => parts.map((part) => element("p", { dir: "auto" }, part)));

  const keys = usesKeys()
    ? "Press a class's key, or U to undo."
    : "Enter takes the marked class, ↓ and ↑ move the mark, and Ctrl+Z undoes.";
  setText(byId("hint"), next ? `${keys} ${takesSeveral ? "Choose all that apply, and then press Enter." : ""}` : "");
  const done =
    takesSeveral && button(".primary", "done", "Store these", storeChosen, { disabled: chosen.length ? null : "" });
  redraw(byId("choices"), [{}], () => next && [matches().map(choiceButton), done]);
  filter.hidden = usesKeys() || !next;
  // Off any button, since Enter would press that again for the next text.
  (filter.hidden ? byId("text") : filter).focus({ preventScroll: true });
}

addEventListener("keydown", (event) => {
  const action = view && !event.isComposing && actionOf(event);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
});
filter.addEventListener("input", () => {
  highlighted = 0;
  draw();
});
byId("undo").addEventListener("click", (event) => event.detail > 1 || undo());
send("labelling");
