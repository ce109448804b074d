// Starts the page, follows the server's progress, and stores what the user wants to keep.

import "./words.js";
import { changed, choices, request, update } from "./editor.js";
import { addActions, attempt, byId, once, post } from "./page.js";
import { loadRows, setFilter } from "./rows.js";

// How soon progress, the count of requests and a stopped server show.
const STATUS_MILLISECONDS = 700;
const SAVED_PARTS = "h1, #origin, #verdicts, #pins, #flips, #stressed";
const SAVED_HEAD = `<!doctype html><html lang="en"><meta charset="utf-8"><title>Why the model gave this answer</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">`;
const CAVEAT = `<p class="quiet">A word has the colour of the answer that it speaks for, and more colour means more weight.
The weights are estimates of what the model does, and do not show that it is right.</p>`;

/** `before` is the last status, or null if the server gave none. */
async function watchStatus(before) {
  const status = await post("status").catch(() => null);
  if (status && status.isTrainingRead !== before?.isTrainingRead) update();
  if (status && status.predicted !== before?.predicted && byId("data")) loadRows();
  setTimeout(watchStatus, STATUS_MILLISECONDS, status);
}

/** Writes to the audit's folder, and then shows what that holds. */
async function store([route, body]) {
  await attempt(() => post(route, body), "Nothing was written. ");
  if (byId("notice").textContent) return;
  await attempt(() => post("audit"));
  update();
}

function addCase(text) {
  const labels = new FormData(byId("keep-case")).getAll("label").filter(Boolean);
  store(["require", { text, labels }]);
}

/** Saves what is on screen as one file, which needs no server. */
function save() {
  const main = document.createElement("main");
  for (const part of document.querySelectorAll(SAVED_PARTS)) main.append(part.cloneNode(true));
  for (const control of main.querySelectorAll("button, .hint, .which-method")) control.remove();
  for (const word of main.querySelectorAll("[role=button]")) {
    for (const name of ["role", "tabindex", "aria-haspopup"]) word.removeAttribute(name);
  }
  const style = document.querySelector("style").outerHTML;
  const page = `${SAVED_HEAD}${style}<body class="whyword"><main>${main.innerHTML}${CAVEAT}</main>`;
  const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  Object.assign(document.createElement("a"), { href, download: "whyword-explanation.html" }).click();
}

addActions({ store: once(store), addCase: once(addCase), save });
addEventListener("submit", (event) => event.preventDefault());
byId("bench").disabled = false;
if (!location.hash) byId("first").focus({ preventScroll: true });
changed();
// After a reload, what has failed is tried again.
request("similar");
if (byId("data")) setFilter(choices.filter);
if (byId("audit")) attempt(() => post("audit"));
watchStatus(null);
