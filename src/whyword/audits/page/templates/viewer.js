// Opens the texts behind a figure. It builds on texts.js, and viewer_data.py writes its data.
const TEXTS_AT_ONCE = 20;

const { texts, sets, tables } = JSON.parse(byId("audit-data").textContent);
const viewer = byId("viewer");

// `styles` maps each word or phrase to mark to its class.
function markedText(text, styles) {
  const longestFirst = [...styles.keys()].filter((words) => compileSearch(words)).sort((a, b) => b.length - a.length);
  const groups = longestFirst.map((words) => `(${compileSearch(words, true).source})`);
  const pieces = [];
  let reached = 0;
  for (const match of groups.length ? text.matchAll(new RegExp(groups.join("|"), "giu")) : []) {
    const words = longestFirst[match.slice(1).findIndex(Boolean)];
    pieces.push(text.slice(reached, match.index), element("span", styles.get(words), match[0]));
    reached = match.index + match[0].length;
  }
  return element("p", { class: "words", dir: "auto" }, pieces, text.slice(reached));
}

function article(text, parts, note) {
  const heading = element("p", "quiet", element("b", "", text.heading), " ", text.wrong && element("span", "tag wrong", "wrong"));
  return element("article", "", heading, parts, note && element("p", "quiet", note));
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
