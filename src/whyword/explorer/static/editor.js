// The typed text, and the answers about it. The server draws what it knows, and names the questions that are left.

import { addActions, byId, keep, once, post, recall, show } from "./page.js";

// In milliseconds since the last key. A prediction waits out only a burst of keys, and the rest a short pause.
const PAUSES = { predict: 30, others: 180 };
const PARTS = ["origin", "verdicts", "tools", "keep-case", "pins", "flips", "stressed", "similar"];
// A paid server is asked nothing without a button or a key.
const ALWAYS_WANTED = byId("ask") ? ["similar"] : ["similar", "predict", "quick", "better"];
const NEEDED_FOR = { quick: ["predict"], better: ["predict", "quick"] };

// Kept even if the server is started anew. A text is a string, or a list of two.
const typed = { first: "", second: "", isPair: byId("is-pair").checked, pins: [], earlier: [], later: [] };
Object.assign(typed, recall("typed"));
/** Kept under the address's token, since another run of the server may have other classes and rows. */
export const choices = { target: null, row: null, filter: {}, ...recall(location.pathname) };

// The kinds of question that the user has asked for. They lapse when the text or the target changes.
let requested = [];
let changedAt = -Infinity;
let drawing = new AbortController();
const underWay = new Map();

export const currentText = () => (typed.isPair ? [typed.first, typed.second] : typed.first);
export const isSame = (first, second) => JSON.stringify(first) === JSON.stringify(second);

export async function update() {
  drawing.abort();
  drawing = new AbortController();
  const { target, row } = choices;
  const screen = { text: currentText(), pins: typed.pins, target, row, wanted: [...ALWAYS_WANTED, ...requested] };
  try {
    askOnly((await post("screen", { screen }, drawing.signal)).questions);
  } catch (error) {
    if (error.name === "AbortError") return;
    // No answer may stay beside another text.
    for (const id of PARTS) show(byId(id), "");
    byId("notice").textContent = error.message;
  }
  byId("try").ariaBusy = false;
}

/** Hanging up on all other questions makes the server drop their work. */
function askOnly(questions) {
  const wanted = new Map(questions.map((question) => [JSON.stringify(question), question]));
  for (const [key, request] of underWay) {
    if (wanted.has(key)) continue;
    request.abort();
    underWay.delete(key);
  }
  for (const [key, question] of wanted) if (!underWay.has(key)) ask(key, question);
}

async function ask(key, question) {
  const request = new AbortController();
  underWay.set(key, request);
  const pause = changedAt + (PAUSES[question.kind] ?? PAUSES.others) - performance.now();
  await new Promise((resolve) => setTimeout(resolve, pause));
  const answer = await post("ask", { question }, request.signal).catch(() => null);
  if (request.signal.aborted) return;
  underWay.delete(key);
  if (answer) update();
}

export async function request(kind) {
  requested.push(kind, ...(NEEDED_FOR[kind] ?? []));
  await post("retry").catch(() => null);
  await update();
}

/** Call it whenever the text or the target has changed. */
export function changed() {
  requested = [];
  for (const name of ["first", "second"]) {
    // A field spells every line break as \n, while a text from a file stays as it is until it is edited.
    if (byId(name).value !== typed[name].replace(/\r\n?/g, "\n")) byId(name).value = typed[name];
  }
  byId("second").hidden = !typed.isPair;
  byId("is-pair").checked = typed.isPair;
  byId("is-pair").parentElement.hidden &&= !typed.isPair;
  byId("undo").hidden = !typed.earlier.length;
  byId("redo").hidden = !typed.later.length;
  byId("notice").textContent = "";
  byId("try").ariaBusy = true;
  keepState();
  update();
}

export function keepState() {
  // If room is short, the text itself matters most.
  if (!keep("typed", typed)) keep("typed", { ...typed, earlier: [], later: [] });
  keep(location.pathname, choices);
}

/** Puts a text in place of the typed one, which is added to `history` so that the user can return to it. */
export function openText(text, history = typed.earlier) {
  if ((typed.first + typed.second).trim() && !isSame(text, currentText())) history.push(currentText());
  const [first, second] = [text].flat();
  Object.assign(typed, { first, second: second ?? "", isPair: second !== undefined });
  changed();
}

export function goToText(text) {
  openText(text);
  byId("try").scrollIntoView();
  byId("verdicts").focus({ preventScroll: true });
}

function step(from, to) {
  openText(from.pop(), to);
  if (!from.length) byId("first").focus();
}

function togglePin(pin) {
  const others = typed.pins.filter((other) => !isSame(other, pin));
  typed.pins = others.length < typed.pins.length ? others : [...others, pin];
  keepState();
  update();
}

byId("fields").addEventListener("input", ({ target }) => {
  typed[target.id] = target.value;
  changedAt = performance.now();
  changed();
});
byId("fields").addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) request("quick");
});
byId("is-pair").addEventListener("change", ({ target }) => {
  typed.isPair = target.checked;
  changed();
});
byId("target").addEventListener("change", ({ target }) => {
  choices.target = target.value || null;
  changed();
});
addActions({
  async ask(kind) {
    await request(kind);
    byId({ flip: "flips", stress: "stressed" }[kind])?.scrollIntoView({ block: "nearest" });
  },
  open: once(goToText),
  pin: once((pin) => togglePin(pin ?? currentText())),
  undo: () => step(typed.earlier, typed.later),
  redo: () => step(typed.later, typed.earlier),
});
