// Moving between the shaded words by keyboard, and the small form that removes or replaces one.

import { currentText, isSame, openText } from "./editor.js";
import { addActions, attempt, byId, post } from "./page.js";

// In pixels, from the word and from the window's edge.
const GAP = 8;

const menu = byId("word-menu");
let editing = null;

function openMenu(span, { target }) {
  // While the page is busy, the words on screen are those of an earlier text.
  if (byId("try").ariaBusy === "true") return;
  editing = { text: currentText(), span, id: target.id };
  menu.showPopover();
  const box = target.getBoundingClientRect();
  const left = Math.min(box.left, document.documentElement.clientWidth - menu.offsetWidth - GAP);
  menu.style.left = `${scrollX + Math.max(left, GAP)}px`;
  menu.style.top = `${scrollY + box.bottom + GAP}px`;
  byId("replacement").value = target.textContent;
  byId("replacement").focus();
  byId("replacement").select();
}

function closeMenu() {
  byId(editing.id)?.focus({ preventScroll: true });
  menu.hidePopover();
}

/** The server makes the edit, since the span counts characters as Python does. */
function replaceWord(replacement) {
  const { text, span } = editing;
  closeMenu();
  attempt(async () => {
    const edited = await post("edit", { text, span, replacement });
    if (isSame(text, currentText())) openText(edited.text);
  });
}

const wordsBeside = (word) => [...(word.closest(".editable")?.querySelectorAll("[role=button]") ?? [])];

// A text is one stop for Tab, and the arrow keys move within it.
byId("verdicts").addEventListener("keydown", (event) => {
  const words = wordsBeside(event.target);
  if (!words.length || event.altKey || event.ctrlKey || event.metaKey) return;
  const place = words.indexOf(event.target);
  const forward = getComputedStyle(event.target).direction === "rtl" ? -1 : 1;
  const moves = { ArrowRight: place + forward, ArrowLeft: place - forward, Home: 0, End: words.length - 1 };
  if (event.key in moves) words[moves[event.key]]?.focus();
  else if (event.key === "Enter" || event.key === " ") event.target.click();
  else return;
  event.preventDefault();
});
byId("verdicts").addEventListener("focusin", ({ target }) => {
  for (const word of wordsBeside(target)) word.tabIndex = word === target ? 0 : -1;
});

addActions({ edit: openMenu });
menu.addEventListener("submit", () => replaceWord(byId("replacement").value));
byId("remove-word").addEventListener("click", () => replaceWord(""));
menu.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenu());
menu.addEventListener("focusout", ({ relatedTarget }) => {
  if (relatedTarget && !menu.contains(relatedTarget)) menu.hidePopover();
});
