// A text with its words shaded, or with its edits marked.

import { element, isolated } from "./dom.js";
import { partsOf } from "./state.js";

/** With `editing`, each word is a button. `editing.key` tells its text from another, and `editing.open` edits it. */
export function shadedText(explanation, editing = null) {
  let wordCount = 0;
  const drawPiece = (piece) => {
    if (piece.isUnseen) return element("span.unseen", { title: "Past the model's length limit" }, piece.text);
    if (!piece.span) return piece.text;
    const options = { "--strength": Math.abs(piece.strength), "data-score": piece.score };
    if (editing) Object.assign(options, asButton(piece, wordCount++, editing));
    return element(`span.shade.${piece.strength < 0 ? "opposes" : "supports"}`, options, piece.text);
  };
  const paragraphs = explanation.words.map((pieces) => element("p.words", { dir: "auto" }, pieces.map(drawPiece)));
  const keyboard = editing && { onkeydown: moveBetweenWords, onfocusin: makeTabStop };
  return element(`div${explanation.opposes ? "" : ".alone"}`, { ...coloursOf(explanation), ...keyboard }, paragraphs);
}

const coloursOf = (explanation) => ({ "--supports": explanation.supports, "--opposes": explanation.opposes });

const asButton = (piece, place, editing) => ({
  role: "button",
  tabindex: place ? -1 : 0,
  "aria-label": `${piece.text}, score ${piece.score}`,
  "aria-haspopup": "dialog",
  "data-focus": `${editing.key} ${place}`,
  onclick: (event) => editing.open(event.currentTarget, piece),
});

/** A text is one stop for Tab, and the arrow keys move within it. */
function moveBetweenWords(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const words = [...event.currentTarget.querySelectorAll("[role=button]")];
  const place = words.indexOf(event.target);
  const forward = getComputedStyle(event.target).direction === "rtl" ? -1 : 1;
  const moves = { ArrowRight: place + forward, ArrowLeft: place - forward, Home: 0, End: words.length - 1 };
  if (event.key in moves) words[moves[event.key]]?.focus();
  else if (event.key === "Enter" || event.key === " ") event.target.click();
  else return;
  event.preventDefault();
}

function makeTabStop(event) {
  event.currentTarget.querySelector('[tabindex="0"]').tabIndex = -1;
  event.target.tabIndex = 0;
}

export function colourKey(explanation) {
  const [supporting, opposing] = explanation.key;
  const colours = coloursOf(explanation);
  return [
    element("span.shade.supports", colours, isolated(supporting)),
    element(`span.shade.opposes${explanation.opposes ? "" : ".alone"}`, colours, isolated(opposing)),
  ];
}

export const plainText = (text) => partsOf(text).map((part) => element("p.words.waiting", { dir: "auto" }, part));

const MARKS = { old: "del", new: "ins" };

export function difference(parts, ...caption) {
  const drawPiece = ([text, kind]) => (kind in MARKS ? element(MARKS[kind], {}, text) : text);
  const paragraphs = parts.map((pieces) => element("p.words", { dir: "auto" }, pieces.map(drawPiece)));
  return element("figure.difference", {}, paragraphs, caption);
}
