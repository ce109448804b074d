// The page on which live texts are labelled, with one key each or, among many classes, by typing part of a name.

import { addActions, attempt, byId, keep, once, post, recall } from "./page.js";

const filter = byId("filter");
// This tab's answers, the latest last. They can still be undone after a reload.
const answers = recall("live-answers") ?? [];
// The text on screen, with its row.
let next = null;
let isWaiting = false;
// The buttons that the filter lets through, and the place of the one that Enter takes.
let matches = [];
let highlighted = 0;

const buttons = () => [...document.querySelectorAll(".choice")];
const nameOf = (button) => JSON.parse(button.dataset.value);

/** A key that is pressed meanwhile is ignored: it cannot be meant for a text that is not yet on the screen. */
async function send(answer, onSuccess) {
  if (isWaiting) return;
  isWaiting = true;
  const preface = answer ? "That was not stored. " : "";
  await attempt(async () => {
    ({ next } = await post("label", { answer }));
    onSuccess?.();
    for (const button of buttons()) button.ariaPressed = null;
    byId("text").scrollTop = 0;
  }, preface);
  isWaiting = false;
  keep("live-answers", answers);
  const last = answers.at(-1);
  byId("undo").disabled = !last;
  byId("last").textContent = last ? `${last.shown}: ${[last.text].flat().join(" ‖ ")}` : "";
  filter.hidden = !next || Boolean(document.querySelector("kbd"));
  clearFilter();
}

function store(label, shown = label) {
  const answer = { ...next, label, shown };
  send(answer, () => answers.push(answer));
}

function storeChosen() {
  const chosen = Array.from(document.querySelectorAll("[aria-pressed=true]"), nameOf);
  if (chosen.length) store(JSON.stringify(chosen), chosen.join(", "));
}

function toggle(_, { target }) {
  const button = target.closest("button");
  button.ariaPressed = button.ariaPressed !== "true";
  clearFilter();
}

const undo = () => answers.length && send({ ...answers.at(-1), label: null }, () => answers.pop());

function clearFilter() {
  filter.value = "";
  applyFilter(0);
  // Off any button, since Enter would press that again for the next text.
  (filter.hidden ? byId("text") : filter).focus({ preventScroll: true });
}

/** Shows the answers that hold all typed words. The shortest come first, so that a whole name finds itself. */
function applyFilter(place) {
  const words = filter.value.toLowerCase().match(/[^\s_-]+/g) ?? [];
  matches = buttons().filter((button) => words.every((word) => nameOf(button).toLowerCase().includes(word)));
  if (words.length) matches.sort((one, other) => nameOf(one).length - nameOf(other).length);
  highlighted = Math.max(Math.min(place, matches.length - 1), 0);
  for (const button of buttons()) {
    button.hidden = !matches.includes(button);
    button.style.order = matches.indexOf(button) - matches.length;
    button.ariaCurrent = words.length > 0 && button === matches[highlighted];
  }
}

/** What the key does, or nothing if it is the browser's. */
function actionOf({ key, ctrlKey, metaKey, altKey, target }) {
  const pressing = (button) => button && (() => button.click());
  if (ctrlKey || metaKey || altKey) return key === "z" && !altKey && !filter.value && undo;
  if (key === "Enter") {
    if (target.matches("button, a")) return null;
    return filter.value ? pressing(document.querySelector("[aria-current=true]")) : storeChosen;
  }
  if (filter.hidden) {
    const button = matches.find((one) => one.querySelector("kbd").textContent === key.toLowerCase());
    return pressing(button) ?? (key.toLowerCase() === "u" && undo);
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  return step && target === filter && (() => applyFilter(highlighted + step));
}

addEventListener("keydown", (event) => {
  const action = !event.isComposing && actionOf(event);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
});
filter.addEventListener("input", () => applyFilter(0));
addActions({ store: once(store), storeChosen: once(storeChosen), undo: once(undo), toggle });
send(null);
