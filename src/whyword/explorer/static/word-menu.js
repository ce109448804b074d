// The small form that removes or replaces a word.

import { post } from "./api.js";
import { byId, focusOn } from "./dom.js";
import { attempt, currentText, isSame, openText } from "./state.js";

// In pixels, from the word and from the window's edge.
const GAP = 8;

const menu = byId("word-menu");
let editing = null;

export function setUpWordMenu() {
  menu.addEventListener("submit", (event) => {
    event.preventDefault();
    replaceWord(byId("replacement").value);
  });
  byId("remove-word").addEventListener("click", () => replaceWord(""));
  menu.addEventListener("keydown", (event) => {
    if (event.key === "Escape") close();
  });
  menu.addEventListener("focusout", (event) => {
    if (event.relatedTarget && !menu.contains(event.relatedTarget)) menu.hidePopover();
  });
}

export function openWordMenu(word, piece) {
  editing = { text: currentText(), span: piece.span, key: word.dataset.focus };
  menu.showPopover();
  const box = word.getBoundingClientRect();
  const left = Math.min(box.left, document.documentElement.clientWidth - menu.offsetWidth - GAP);
  menu.style.left = `${scrollX + Math.max(left, GAP)}px`;
  menu.style.top = `${scrollY + box.bottom + GAP}px`;
  byId("replacement").value = piece.text;
  byId("replacement").focus();
  byId("replacement").select();
}

function close() {
  focusOn(byId("verdicts"), editing.key);
  menu.hidePopover();
}

/** The server makes the edit, since the span counts characters as Python does. */
function replaceWord(replacement) {
  const { text, span } = editing;
  close();
  attempt(async () => {
    const edited = await post("edit", { text, span, replacement });
    if (isSame(text, currentText())) openText(edited.text);
  });
}
