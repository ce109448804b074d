// What every page that lists texts needs: elements, a search and pages. A string only ever becomes a text node.
"use strict";
// A reader cannot see these, such as a soft hyphen, so a search steps over them.
const INVISIBLE = "\\p{Default_Ignorable_Code_Point}";
// A keyboard has the first of each, and a text may have any.
const LOOKALIKES = ["'‘’ʼ", '"“”„', "-‐‑–—−"];
// What continues a word. In scripts without spaces, nothing shows where a word ends.
const WORD_CHARACTER = "(?![\\p{scx=Han}\\p{scx=Hira}\\p{scx=Kana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Mymr}])[\\p{L}\\p{M}\\p{N}]";
// What no font draws, and the two marks that force a line's direction, as in wording.py.
const UNDRAWABLE = /(?![\n\r\t])[\p{Cc}\p{Cs}\u202d\u202e]/gu;

const byId = (id) => document.getElementById(id);
const drawable = (_, value) => (typeof value === "string" ? value.replace(UNDRAWABLE, "\ufffd") : value);
const readData = (id) => JSON.parse(byId(id).textContent, drawable);
const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

// A child is a node, a string or a list of those. Falsy ones are left out, so `condition && child` works.
function fillElement(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

// A string in place of the attributes is the element's class.
function element(tag, attributes, ...children) {
  return fillElement(document.createElement(tag), typeof attributes === "string" ? { class: attributes } : attributes, children);
}

// A pattern for every way to write what looks like this character.
function characterPattern(character) {
  if (character === " ") return `\\s[\\s${INVISIBLE}]*`;
  const lookalikes = LOOKALIKES.find((group) => group.includes(character));
  const spellings = lookalikes ? [...lookalikes] : new Set([character, character.normalize("NFD")]);
  const escaped = Array.from(spellings, (spelling) => spelling.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  return `(?:${escaped.join("|")})`;
}

// What finds the query as a reader sees it, whatever the case and the spacing. It is null for an empty query.
function compileSearch(query, wholeWords = false) {
  const visible = query.replace(new RegExp(INVISIBLE, "gu"), "").normalize("NFC");
  const characters = Array.from(visible.trim().replace(/\s+/g, " "));
  if (!characters.length) return null;
  const needsEdge = (character) => wholeWords && new RegExp(WORD_CHARACTER, "u").test(character);
  const before = needsEdge(characters[0]) ? `(?<!${WORD_CHARACTER})` : "";
  const after = needsEdge(characters.at(-1)) ? `(?!${WORD_CHARACTER})` : "";
  return new RegExp(before + characters.map(characterPattern).join(`${INVISIBLE}*`) + after, "giu");
}

// Whether the search finds any of the strings. An empty search finds everything.
const isFound = (search, strings) => !search || strings.some((string) => string.search(search) >= 0);

// Returns the function that shows a page of some items. `draw` gets the page's items and its index.
function pager([status, previous, next], { size, noun, draw, afterTurn }) {
  return function show(items, wantedIndex = 0) {
    const index = Math.max(Math.min(wantedIndex, Math.ceil(items.length / size) - 1), 0);
    const [start, end] = [index * size, Math.min((index + 1) * size, items.length)];
    draw(items.slice(start, end), index);
    status.textContent = end ? `${count(start + 1)} to ${count(end)} of ${count(items.length)}` : `No ${noun} matches.`;
    const turn = (step) => {
      show(items, index + step);
      afterTurn?.();
    };
    Object.assign(previous, { disabled: !start, onclick: () => turn(-1) });
    Object.assign(next, { disabled: end === items.length, onclick: () => turn(1) });
  };
}
