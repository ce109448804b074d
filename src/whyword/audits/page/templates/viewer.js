// Opens the texts behind a figure. viewer_data.py writes the data. Text is never set as HTML.
const TEXTS_AT_ONCE = 20;
// A word stands alone unless a letter or digit touches it. Scripts without spaces have no such rule.
const LETTER = "[\\p{Script=Latin}\\p{Script=Cyrillic}\\p{Script=Greek}\\p{Script=Arabic}\\p{N}]";
const IS_LETTER = new RegExp(LETTER, "u");

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const { texts, sets, tables } = JSON.parse(byId("audit-data").textContent);
const viewer = byId("viewer");

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function wordsSource(words) {
  const escaped = words.replace(/[.*+?^${}()|[\]\\/]/g, "\\$&").replace(/\s+/g, "\\s+");
  const before = IS_LETTER.test(words[0]) ? `(?<!${LETTER})` : "";
  const after = IS_LETTER.test(words.at(-1)) ? `(?!${LETTER})` : "";
  return before + escaped + after;
}

// `styles` maps each string to mark, in lower case, to its class.
function markedText(text, styles) {
  const paragraph = Object.assign(element("p", "words"), { dir: "auto" });
  const longestFirst = [...styles.keys()].filter((words) => words.trim()).sort((a, b) => b.length - a.length);
  const matches = longestFirst.length ? text.matchAll(new RegExp(longestFirst.map(wordsSource).join("|"), "giu")) : [];
  let reached = 0;
  for (const match of matches) {
    const style = styles.get(match[0].toLowerCase()) ?? "match";
    paragraph.append(text.slice(reached, match.index), element("span", style, match[0]));
    reached = match.index + match[0].length;
  }
  paragraph.append(text.slice(reached));
  return paragraph;
}

function article(text, parts, note) {
  const heading = element("p", "quiet", element("b", "", text.heading), " ");
  if (text.wrong) heading.append(element("span", "tag wrong", "wrong"));
  return element("article", "", heading, ...parts, note ? element("p", "quiet", note) : "");
}

function textArticle(text, marks) {
  const styles = new Map(marks.map((mark) => [mark.toLowerCase(), "match"]));
  for (const mark of text.marks ?? []) styles.set(mark.toLowerCase(), "deciding");
  return article(text, text.parts.map((part) => markedText(part, styles)), text.note);
}

function exampleArticle({ index, parts, caption }) {
  const tags = { old: "del", new: "ins", same: "span" };
  const edited = parts.map((pieces) => element("p", "words", ...pieces.map(([text, kind]) => element(tags[kind], "", text))));
  return article(texts[index], edited, caption);
}

function openTexts(set) {
  let shown = 0;
  const showMore = () => {
    const articles = set.indices.slice(shown, shown + TEXTS_AT_ONCE).map((index) => textArticle(texts[index], set.marks));
    byId("viewer-texts").append(...articles);
    // The button moves off the screen, or goes, so the focus passes to the first new text.
    if (shown) Object.assign(articles[0], { tabIndex: -1 }).focus();
    shown += articles.length;
    byId("viewer-count").textContent = `${count(shown)} of ${plural(set.indices.length, "text")}`;
    byId("viewer-more").hidden = shown === set.indices.length;
  };
  const examples = element("details", "folded", element("summary", "", plural(set.examples.length, "edited example")));
  examples.append(...set.examples.map(exampleArticle));
  Object.assign(examples, { hidden: !set.examples.length, open: true });
  byId("viewer-title").textContent = set.title;
  byId("viewer-texts").replaceChildren(examples);
  byId("viewer-more").onclick = showMore;
  showMore();
  // The dialog has its own step in the history, so that Back closes it and stays on the page.
  history.pushState("viewer", "");
  viewer.showModal();
  viewer.scrollTop = 0;
}

function openButton(set, words = plural(set.indices.length, "text")) {
  return Object.assign(element("button", "opens", words), { title: set.title, onclick: () => openTexts(set) });
}

function copyCommand(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  // Unlike navigator.clipboard, this also works on a page that is served without https.
  button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  button.onblur = () => (button.textContent = "Copy");
}

addEventListener("popstate", () => viewer.close());
viewer.onclose = () => history.state === "viewer" && history.back();
document.addEventListener("click", ({ target }) => {
  // The dialog's content fills it, so only a click outside has it as the target.
  if (target === viewer) viewer.close();
  if (target.matches("[data-set]")) openTexts(sets[target.dataset.set]);
  if (target.matches("[data-copy]")) copyCommand(target);
});
