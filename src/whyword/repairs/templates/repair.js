// The list of a repair's changes. They come sorted, and are drawn a page at a time with texts.js.
const PAGE_SIZE = 50;
// Past this many pairs of words, all between the first and the last difference is marked.
const MOST_PAIRS = 4e6;
const changes = readData("data").map(([kind, reason, place, label, before, after, times]) => ({
  kind, reason, place, label: label ?? "none", before, after, times,
}));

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

const showPage = pager(["status", "previous", "next"].map(byId), {
  size: PAGE_SIZE,
  noun: "change",
  draw: (shown) => byId("changes").replaceChildren(...shown.map(card)),
  afterTurn: () => byId("heading").focus(),
});

function filter() {
  const [search, kind, label] = [compileSearch(byId("search").value), byId("kind").value, byId("label").value];
  const chosen = changes.filter((one) => (!kind || one.kind === kind) && (!label || one.label === label));
  showPage(chosen.filter(({ reason, place, before, after }) => isFound(search, [reason, place, before, after])));
}

for (const label of [...new Set(changes.map((change) => change.label))].sort()) byId("label").add(new Option(label, label));
for (const id of ["search", "kind", "label"]) byId(id).addEventListener("input", filter);
filter();
