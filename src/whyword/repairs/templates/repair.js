// The list of a repair's changes. They come sorted, and are drawn a page at a time.
const PAGE_SIZE = 50;
// Past this many pairs of words, all between the first and the last difference is marked.
const MOST_PAIRS = 4e6;
const byId = (id) => document.getElementById(id);
// What is shown as a space is found by a space.
const searchable = (text) => text.toLowerCase().replace(/\s+/g, " ");
const changes = JSON.parse(byId("data").textContent).map(([kind, reason, place, label, before, after, times]) => ({
  kind, reason, place, label: label ?? "none", before, after, times,
  haystack: [reason, place, before, after].map(searchable).join("\n"),
}));
let found = changes;
let start = 0;

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  for (const child of children) node.append(child);
  return node;
}

// For each of two lists of words, which of them are in the longest subsequence that both have.
function sharedWords(first, second) {
  const shared = [first.map(() => true), second.map(() => true)];
  let [head, rows, columns] = [0, first.length, second.length];
  while (head < Math.min(rows, columns) && first[head] === second[head]) head++;
  while (head < Math.min(rows, columns) && first[rows - 1] === second[columns - 1]) [rows, columns] = [rows - 1, columns - 1];
  shared[0].fill(false, head, rows);
  shared[1].fill(false, head, columns);
  [rows, columns] = [rows - head, columns - head];
  if (rows * columns > MOST_PAIRS) return shared;

  const lengths = Array.from({ length: rows + 1 }, () => new Uint16Array(columns + 1));
  const isSame = (i, j) => first[head + i] === second[head + j];
  for (let i = rows - 1; i >= 0; i--) {
    for (let j = columns - 1; j >= 0; j--) {
      lengths[i][j] = isSame(i, j) ? lengths[i + 1][j + 1] + 1 : Math.max(lengths[i + 1][j], lengths[i][j + 1]);
    }
  }
  for (let i = 0, j = 0; i < rows && j < columns; ) {
    if (isSame(i, j)) shared[0][head + i++] = shared[1][head + j++] = true;
    else if (lengths[i + 1][j] >= lengths[i][j + 1]) i++;
    else j++;
  }
  return shared;
}

function side(caption, words, isShared = [true], tag = "") {
  const text = Object.assign(element("p", ""), { dir: "auto" });
  words.forEach((word, place) => {
    if (!isShared[place] && (isShared[place - 1] ?? true)) text.append(element(tag, ""));
    (isShared[place] ? text : text.lastChild).append(word);
  });
  return element("figure", "", element("figcaption", "quiet", caption), text);
}

function sides({ kind, before, after }) {
  if (kind === "dropped") return [side("Dropped", [before.trim() ? before : "(blank)"])];
  if (kind !== "edited" && kind !== "copy") return [side("Added", [after])];
  const words = [before, after].map((text) => text.match(/[\p{L}\p{M}\p{N}]+|./gsu) ?? []);
  const shared = sharedWords(...words);
  return [side("Before", words[0], shared[0], "del"), side(kind === "copy" ? "Its copy" : "After", words[1], shared[1], "ins")];
}

function card(change) {
  const facts = [change.reason, change.place, `label: ${change.label}`, change.times > 1 && `added ${change.times} times`];
  const title = element("p", "quiet", element("b", "", change.kind), " · ", facts.filter(Boolean).join(" · "));
  return element("article", "change", title, element("div", "", ...sides(change)));
}

function draw() {
  const shown = found.slice(start, start + PAGE_SIZE);
  const [first, last, total] = [start + 1, start + shown.length, found.length].map((count) => count.toLocaleString("en"));
  byId("changes").replaceChildren(...shown.map(card));
  byId("status").textContent = shown.length ? `${first} to ${last} of ${total}` : "No change matches.";
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE_SIZE >= found.length;
}

function filter() {
  const [phrase, kind, label] = [searchable(byId("search").value).trim(), byId("kind").value, byId("label").value];
  found = changes.filter((one) => one.haystack.includes(phrase) && (!kind || one.kind === kind) && (!label || one.label === label));
  start = 0;
  draw();
}

function turn(step) {
  start += step;
  draw();
  byId("heading").focus();
}

for (const label of [...new Set(changes.map((change) => change.label))].sort()) byId("label").add(new Option(label, label));
for (const id of ["search", "kind", "label"]) byId(id).addEventListener("input", filter);
byId("previous").addEventListener("click", () => turn(-PAGE_SIZE));
byId("next").addEventListener("click", () => turn(PAGE_SIZE));
filter();
