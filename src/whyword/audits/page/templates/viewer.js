// Opens the texts behind a figure, and looks up words. viewer_data.py writes the data. Text is never set as HTML.
(() => {
  const TEXTS_AT_ONCE = 20;
  const CUES_NAMED = 6;
  // A word stands alone unless a letter or digit touches it. Scripts without spaces have no such rule.
  const LETTER = "[\\p{Script=Latin}\\p{Script=Cyrillic}\\p{Script=Greek}\\p{Script=Arabic}\\p{N}]";
  const IS_LETTER = new RegExp(LETTER, "u");

  const { texts, sets, cues, isTwoWay } = JSON.parse(document.getElementById("audit-data").textContent);
  const byId = (id) => document.getElementById(id);
  const count = (number) => number.toLocaleString("en");
  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  const usedCues = cues.filter((cue) => cue.evidence === "yes");
  const holders = new Map(usedCues.map((cue) => [cue, new Set(sets[cue.set].indices)]));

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
    const paragraph = element("p", "words");
    paragraph.dir = "auto";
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

  function heading(text) {
    const place = text.line === undefined ? `Row ${count(text.row)}` : `Line ${count(text.line)}`;
    const facts = [place];
    if (text.label !== undefined) facts.push(`labelled ${text.label}`);
    if (text.earlier !== undefined) facts.push(`predicted ${text.earlier} before`);
    facts.push(`predicted ${text.predicted} (${text.probability.toFixed(2)})`);
    const line = element("p", "", element("b", "", facts.join(" · ")), " ");
    if (text.wrong) line.append(element("span", "tag wrong", "wrong"));
    return line;
  }

  // What a cue adds to the text's prediction. Among many classes, it is 0 for one that the cue was not seen to move.
  function gainFor(cue, text) {
    const predicted = [text.predicted, ...text.predicted.split(", ")];
    const direct = cue.gains.find(([name]) => predicted.includes(name));
    if (direct) return direct[1];
    if (!isTwoWay) return 0;
    const [name, gain] = cue.gains[0];
    const isAbsentLabel = name.startsWith("not ") && !predicted.includes(name.slice("not ".length));
    return isAbsentLabel ? gain : -gain;
  }

  function textArticle(index, marks) {
    const text = texts[index];
    const heldCues = usedCues.filter((cue) => holders.get(cue).has(index) && gainFor(cue, text));
    heldCues.sort((a, b) => Math.abs(gainFor(b, text)) - Math.abs(gainFor(a, text)));
    const supports = (cue) => gainFor(cue, text) > 0;
    const styles = new Map();
    for (const cue of heldCues.slice(0, CUES_NAMED)) {
      for (const mark of sets[cue.set].marks) styles.set(mark.toLowerCase(), `shade ${supports(cue) ? "supports" : "opposes"}`);
    }
    for (const mark of marks) styles.set(mark.toLowerCase(), `match ${styles.get(mark.toLowerCase()) ?? ""}`);

    const article = element("article", "", heading(text), ...text.parts.map((part) => markedText(part, styles)));
    const remarks = [];
    if (text.cut) remarks.push(`${count(text.cut)} more characters are in audit-texts.jsonl.`);
    if (text.note) remarks.push(text.note);
    if (heldCues.length) {
      const names = heldCues.slice(0, CUES_NAMED).map((cue) => `${cue.pattern} (${supports(cue) ? "for" : "against"})`);
      const others = heldCues.length > CUES_NAMED ? `, and ${heldCues.length - CUES_NAMED} weaker` : "";
      remarks.push(`Its strongest cues, as measured over all texts: ${names.join(", ")}${others}.`);
    }
    article.append(...remarks.map((remark) => element("p", "quiet", remark)));
    return article;
  }

  function exampleArticle(example) {
    const tags = { old: "del", new: "ins", same: "span" };
    const parts = example.parts.map((pieces) => element("p", "words", ...pieces.map(([text, kind]) => element(tags[kind], "", text))));
    return element("article", "", heading(texts[example.index]), ...parts, element("p", "quiet", example.caption));
  }

  function open(set) {
    let shown = 0;
    const showMore = () => {
      const next = set.indices.slice(shown, shown + TEXTS_AT_ONCE);
      const articles = next.map((index) => textArticle(index, set.marks));
      byId("viewer-texts").append(...articles);
      // The button moves off the screen, or goes, so the focus passes to the first new text.
      if (shown) Object.assign(articles[0], { tabIndex: -1 }).focus();
      shown += next.length;
      byId("viewer-count").textContent = `${count(shown)} of ${count(set.indices.length)} texts`;
      byId("viewer-more").hidden = shown === set.indices.length;
    };
    const key = element("p", "key quiet", "Shaded cues speak ", element("span", "shade supports", "for"), " or ");
    key.append(element("span", "shade opposes", "against"), " the prediction.");
    byId("viewer-title").textContent = set.title;
    byId("viewer-texts").replaceChildren(key, ...set.examples.map(exampleArticle));
    byId("viewer-more").onclick = showMore;
    showMore();
    byId("viewer").showModal();
    byId("viewer").scrollTop = 0;
  }

  function verdictOn(cue) {
    if (cue.evidence === "no") return "Not used: it moved the model in none of many texts.";
    if (cue.evidence === "unclear") return "Tested, but neither shown to be used nor ruled out.";
    const harm = cue.harm === null ? "" : `, with a harm of ${percent(cue.harm)} (${percent(cue.low)} to ${percent(cue.high)})`;
    return `Used for ${cue.class}${harm}.${cue.suspect ? " It is suspect." : ""}`;
  }

  function resultLine(name, verdict, set) {
    const button = element("button", "opens", `${count(set.indices.length)} ${set.indices.length === 1 ? "text" : "texts"}`);
    button.onclick = () => open(set);
    return element("p", "", element("b", "", name), ` · ${verdict} `, set.indices.length ? button : "It is in no text.");
  }

  function lookUp(query) {
    const words = query.trim().toLowerCase().replace(/\s+/g, " ");
    if (!words) return [];
    const expression = new RegExp(wordsSource(words), "iu");
    const related = cues.filter((cue) => expression.test(cue.pattern));
    const exact = related.filter((cue) => cue.pattern.toLowerCase() === words);
    const lines = [...new Set([...exact, ...related])].map((cue) => resultLine(cue.pattern, verdictOn(cue), sets[cue.set]));
    if (exact.length) return lines;
    const indices = [...texts.keys()].filter((index) => texts[index].parts.some((part) => expression.test(part)));
    const set = { title: `Texts with "${words}"`, indices, marks: [words], examples: [] };
    const verdict = `Not tested${related.length ? " by itself" : ""}, so the model may use it. Test it with --pattern.`;
    return [resultLine(words, verdict, set), ...lines];
  }

  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-set]");
    if (button) open(sets[button.dataset.set]);
  });
  byId("lookup").onsubmit = (event) => event.preventDefault();
  byId("lookup").oninput = (event) => byId("looked-up").replaceChildren(...lookUp(event.target.value));
})();
