// The answers so far, each under its whole question. The page draws only what it finds here under the text on
// screen, so an old answer can never be shown for a new text.

import { post } from "./api.js";
import { changed, keepForRun, live, recallOfRun } from "./state.js";

// More than are ever on screen, and enough to go back a few texts without asking again.
const MAX_ANSWERS = 100;

const answers = new Map(recallOfRun("answers"));
const underWay = new Map();
const onScreen = new Set();

/** `identity` says which question it is, where that is less than its body. */
export const question = (route, body, identity = body) => ({ route, body, key: JSON.stringify([route, identity]) });

/** The answer, or `{ error }`, or undefined. */
export function answerTo({ key }) {
  const answer = answers.get(key);
  if (answer) {
    // A map keeps its order, so the first is the one that has gone unused the longest.
    answers.delete(key);
    answers.set(key, answer);
    onScreen.add(key);
  }
  return answer;
}

export function goodAnswerTo(asked) {
  const answer = answerTo(asked);
  return answer?.error ? undefined : answer;
}

/** Ask these questions, and hang up on all others, which makes the server drop their work. */
export function askOnly(questions) {
  const wanted = new Set(questions.map(({ key }) => key));
  for (const [key, request] of underWay) {
    if (!wanted.has(key)) {
      request.abort();
      underWay.delete(key);
    }
  }
  for (const asked of questions) {
    if (!answers.has(asked.key) && !underWay.has(asked.key)) ask(asked);
  }
}

async function ask({ route, body, key }) {
  const request = new AbortController();
  underWay.set(key, request);
  const answer = await post(route, body, request.signal).catch((error) => ({ error: error.message }));
  if (request.signal.aborted) return;
  underWay.delete(key);
  if (!(answer.error && live.outage)) answers.set(key, answer);
  if (answers.size > MAX_ANSWERS) answers.delete(answers.keys().next().value);
  changed();
}

export function forgetFailures() {
  for (const [key, answer] of answers) {
    if (answer.error) answers.delete(key);
  }
}

export function beginDrawing() {
  onScreen.clear();
}

/** So that a reload shows the same without asking again, which may cost money. */
export function keepAnswers() {
  const kept = [...answers].filter(([key, answer]) => onScreen.has(key) && !answer.error);
  keepForRun("answers", kept);
}
