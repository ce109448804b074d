// Every change of the state asks what is missing, and draws what is known.

import { askOnly, beginDrawing, keepAnswers } from "./answers.js";
import { post } from "./api.js";
import { drawAudit, setUpAudit } from "./audit.js";
import { drawCases, setUpCases } from "./cases.js";
import { byId, count, setText, showMessage } from "./dom.js";
import { drawEditor, setUpEditor } from "./editor.js";
import { drawPins, setUpPins } from "./pins.js";
import { openQuestions } from "./questions.js";
import { drawRows, loadRows, setUpRows } from "./rows.js";
import { drawSaving, setUpSaving } from "./saving.js";
import { drawSimilar } from "./similar.js";
import { changed, isSame, keepState, live, onChange } from "./state.js";
import { drawVerdicts } from "./verdicts.js";
import { drawWhatIf, setUpWhatIf } from "./what-if.js";
import { setUpWordMenu } from "./word-menu.js";

// How soon progress, the count of requests and a stopped server show.
const STATUS_MILLISECONDS = 700;

function update() {
  const { data, hasAudit } = live.overview;
  beginDrawing();
  askOnly(openQuestions());
  const parts = [drawEditor, drawVerdicts, drawPins, drawWhatIf, drawSimilar, drawSaving];
  if (data) parts.push(loadRows, drawRows);
  if (hasAudit) parts.push(drawAudit, drawCases);
  for (const draw of parts) draw();
  showMessage(byId("connection"), live.outage);
  showMessage(byId("notice"), live.notice);
  keepState();
}

function drawHeader() {
  const { models, data, isPaid } = live.overview;
  document.title = `${models[0]} · whyword`;
  setText(byId("title"), models[0]);
  const facts = ["Try a text, and see what the model makes of it"];
  if (models.length > 1) facts.push(`against ${models[1]}`);
  if (data) facts.push(count(data.count, "text"));
  if (isPaid) facts.push("its server is asked only when you say so");
  setText(byId("subtitle"), facts.join(" · "));
  byId("sections").hidden = !data;
  byId("to-label").hidden = !live.overview.hasLiveTexts;
}

async function watchStatus() {
  const before = [live.status, live.outage];
  live.status = await post("status").catch(() => live.status);
  if (!isSame(before, [live.status, live.outage])) changed();
  setTimeout(watchStatus, STATUS_MILLISECONDS);
}

async function start() {
  live.overview = await post("overview");
  drawHeader();
  const parts = [setUpEditor, setUpWordMenu, setUpPins, setUpWhatIf, setUpSaving];
  if (live.overview.data) parts.push(setUpRows);
  if (live.overview.hasAudit) parts.push(setUpAudit, setUpCases);
  for (const setUp of parts) setUp();
  onChange(update);
  addEventListener("pagehide", keepAnswers);
  changed();
  watchStatus();
}

start().catch((error) => showMessage(byId("connection"), error.message));
