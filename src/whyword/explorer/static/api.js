// Calls to the server, and noticing that it has gone.

import { live } from "./state.js";

const STOPPED =
  "whyword explore has stopped. What you typed is kept: start it again, and open its new address in this tab.";
const RESTARTED = "whyword explore was started anew. Open its new address in this tab, which keeps what you typed.";
const OUTAGES = { 403: RESTARTED, 503: STOPPED };

/** The route's answer. If the server itself is at fault, `live.outage` says so before this throws. */
export async function post(route, body = {}, signal = null) {
  let response;
  let answer;
  try {
    const headers = { "Content-Type": "application/json" };
    response = await fetch(`api/${route}`, { method: "POST", headers, body: JSON.stringify(body), signal });
    answer = await response.json();
  } catch (error) {
    if (signal?.aborted) throw error;
  }
  live.outage = OUTAGES[response?.status] ?? (answer ? "" : STOPPED);
  if (live.outage) throw new Error(live.outage);
  if (!response.ok) throw new Error(answer.error);
  return answer;
}
