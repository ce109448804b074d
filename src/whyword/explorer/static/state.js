// What the user has typed and chosen. The tab's storage keeps it through a reload, and nothing outlives the tab.

export const NO_FILTER = { search: "", outcome: "", label: "", predicted: "", column: "", value: "", problem: "" };

// The token, which differs at each start of the server.
const run = location.pathname;
const typed = recall("typed");

/** Kept even if the server is started anew. A text is a string, or a list of two. */
export const state = { first: "", second: "", isPair: null, pins: [], earlierTexts: [], laterTexts: [], ...typed };

/** Kept only for this run of the server, since another may have other classes and rows. */
export const choices = { target: null, row: null, filter: NO_FILTER, page: 0, ...recallOfRun("choices") };

/** Not kept. `overview`, `status` and `audit` are the server's. */
export const live = { overview: null, status: null, audit: null, outage: "", notice: "", typedAt: -Infinity };

const listeners = [];

export const onChange = (listener) => listeners.push(listener);

export function changed() {
  for (const listener of listeners) listener();
}

export const currentText = () => (state.isPair ? [state.first, state.second] : state.first);

export const partsOf = (text) => [text].flat();

export const isBlank = (text) => partsOf(text).every((part) => !part.trim());

export const isSame = (first, second) => JSON.stringify(first) === JSON.stringify(second);

/** Put a text in place of the typed one, which is added to `history` so that the user can return to it. */
export function openText(text, history = state.earlierTexts) {
  if (!isBlank(currentText()) && !isSame(text, currentText())) history.push(currentText());
  const parts = partsOf(text);
  Object.assign(state, { first: parts[0], second: parts[1] ?? "", isPair: parts.length > 1 });
  live.notice = "";
  changed();
}

/** Runs an action of the user's, and shows why if it fails. */
export async function attempt(action) {
  live.notice = "";
  try {
    await action();
  } catch (error) {
    if (!live.outage) live.notice = error.message;
  }
  changed();
}

export function keepState() {
  // If room is short, the text itself matters most.
  if (!keep("typed", state)) {
    forget("answers");
    keep("typed", { ...state, earlierTexts: [], laterTexts: [] });
  }
  keepForRun("choices", choices);
}

export function keepForRun(name, value) {
  keep(name, { run, value });
}

export function recallOfRun(name) {
  const kept = recall(name);
  return kept?.run === run ? kept.value : undefined;
}

function keep(name, value) {
  try {
    sessionStorage.setItem(`whyword ${name}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

function forget(name) {
  keep(name, null);
}

function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(`whyword ${name}`));
  } catch {
    return null;
  }
}
