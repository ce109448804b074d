// What both pages need: asking the server, showing the HTML that it sends, and calling the actions of its buttons.

const STOPPED =
  "whyword explore has stopped. What you typed is kept: start it again, and open its new address in this tab.";
const RESTARTED = "whyword explore was started anew. Open its new address in this tab, which keeps what you typed.";
const OUTAGES = { 403: RESTARTED, 503: STOPPED };

export const byId = (id) => document.getElementById(id);

/** Returns the route's answer, whose parts are shown by then. */
export async function post(route, body = {}, signal = null) {
  const request = { method: "POST", body: JSON.stringify(body), signal };
  const response = await fetch(`api/${route}`, request).catch(() => null);
  const answer = await response?.json().catch(() => null);
  signal?.throwIfAborted();
  const outage = OUTAGES[response?.status] ?? (answer ? "" : STOPPED);
  // An alert is read aloud whenever its text is set, even to the same.
  if (byId("connection").textContent !== outage) byId("connection").textContent = outage;
  if (outage || !response.ok) throw new Error(outage ? "" : answer.error);
  for (const [id, html] of Object.entries(answer.parts ?? {})) show(byId(id), html);
  return answer;
}

/** Replaces a container's content if that has changed, and keeps what is unfolded and the keyboard's place in it. */
export function show(container, html) {
  if (container.shownHtml === html) return;
  container.shownHtml = html;
  const focused = container.contains(document.activeElement) && document.activeElement;
  const unfolded = [...container.querySelectorAll("details[open]")];
  container.innerHTML = html;
  for (const { id } of unfolded) byId(id).open = true;
  if (!focused) return;
  // While the element that had the focus is missing, its container holds the focus for it.
  if (focused !== container) container.focusedId = focused.id;
  (byId(container.focusedId) ?? container).focus({ preventScroll: true });
}

/** Runs an action of the user's, and shows why if it fails. */
export async function attempt(action, preface = "") {
  byId("notice").textContent = "";
  try {
    await action();
  } catch (error) {
    byId("notice").textContent = preface + error.message;
  }
}

/** A click on an element with `data-action` calls that action with the element's `data-value`, and the event. */
export function addActions(actions) {
  addEventListener("click", (event) => {
    const { action, value = "null" } = event.target.closest("[data-action]")?.dataset ?? {};
    actions[action]?.(JSON.parse(value), event);
  });
}

/** A double click on this action counts once. */
export const once = (action) => (value, event) => event.detail > 1 || action(value);

/** The tab's storage keeps a value through a reload, and nothing outlives the tab. Returns whether there was room. */
export function keep(name, value) {
  try {
    sessionStorage.setItem(name, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

export const recall = (name) => JSON.parse(sessionStorage.getItem(name));
