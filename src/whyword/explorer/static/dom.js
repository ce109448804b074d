// Building and redrawing elements. A string only ever becomes a text node, so no text can become markup.

export const byId = (id) => document.getElementById(id);

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** `tag` may carry classes, as in "p.quiet". An option is a listener ("onclick"), a CSS variable or an attribute. */
export function element(tag, options = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(options)) {
    if (value === null || value === undefined) continue;
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (key.startsWith("--")) node.style.setProperty(key, value);
    else node.setAttribute(key, value);
  }
  appendAll(node, children);
  return node;
}

/** `key` lets the button keep the focus when it is redrawn. A double click counts once. */
export function button(classes, key, label, action, options = {}) {
  const onclick = (event) => event.detail > 1 || action();
  return element(`button${classes}`, { type: "button", "data-focus": key, onclick, ...options }, label);
}

/** A name, which keeps its own direction, and may wrap after an underscore. */
export function isolated(text) {
  const parts = text.split(/(?<=_)/).map((part, place) => [place > 0 && element("wbr"), part]);
  return element("bdi", {}, parts);
}

export const quiet = (...children) => element("p.quiet", {}, ...children);

function appendAll(node, children) {
  for (const child of children.flat(Infinity)) {
    if (child) node.append(child);
  }
}

const drawnFrom = new WeakMap();
const focusWanted = new WeakMap();

/** Rebuild a container's content if the values in `inputs` are other ones, and keep the keyboard's place in it. */
export function redraw(container, inputs, build) {
  const earlier = drawnFrom.get(container);
  if (earlier?.length === inputs.length && inputs.every((input, place) => input === earlier[place])) return;
  drawnFrom.set(container, inputs);

  const focused = document.activeElement;
  const hadFocus = container.contains(focused);
  const key = focused === container ? focusWanted.get(container) : focused?.dataset.focus;
  container.replaceChildren();
  appendAll(container, [build()]);
  if (hadFocus) focusOn(container, key);
}

/** If the element with this key is not there, the container holds the focus until it is. */
export function focusOn(container, key) {
  focusWanted.set(container, key);
  const successor = key && container.querySelector(`[data-focus="${CSS.escape(key)}"]`);
  (successor || container).focus({ preventScroll: true });
}

/** `choices` are pairs of a value and its label. */
export function setChoices(select, choices, value) {
  redraw(select, [JSON.stringify(choices)], () => choices.map(([choice, label]) => new Option(label, choice)));
  if (select.value !== value) select.value = value;
}

/** A live region is read aloud whenever its text is set, even to the same. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function showMessage(node, text) {
  setText(node, text);
  node.hidden = !text;
}
