// Builds the page from nodes, never from markup, so that names from messages stay text.

function dress(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (name === "style") for (const pair of Object.entries(value)) node.style.setProperty(...pair);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

export const h = (tag, attributes = {}, ...children) =>
  dress(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const FOCUSABLE = "a, button, input, select, summary, [tabindex]";

const identity = (node) => `${node.tagName} ${node.dataset.key ?? node.getAttribute("href") ?? node.ariaLabel ?? node.textContent}`;

const alike = (within, node) => [...within.querySelectorAll(FOCUSABLE)].filter((each) => identity(each) === identity(node));

/** The keyboard's focus goes to whatever takes the place of the node that had it. */
export function fill(node, ...children) {
  const focused = node !== document.activeElement && node.contains(document.activeElement) && document.activeElement;
  const which = focused && alike(node, focused).indexOf(focused);
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (focused) alike(node, focused)[which]?.focus({ preventScroll: true });
  return node;
}

const shown = new WeakMap();

/** Redraws only when `data` has changed, so that focus and a screen reader keep their place. */
export function redraw(node, data, draw) {
  const text = JSON.stringify(data);
  if (shown.get(node) !== text) fill(node, draw(data));
  shown.set(node, text);
}

export function announce(text) {
  fill(document.getElementById("announcer"), h("p", {}, text));
}

export const notice = (title, ...rest) => h("div", { class: "notice" }, h("h2", {}, title), rest);

export const hint = (...text) => h("p", { class: "hint" }, text);

export const code = (text) => h("code", {}, text);

export const button = (text, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, text);

export function table(name, headings, rows, attributes = {}) {
  const head = h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, heading)));
  const scroller = { class: "scroller", role: "group", "aria-label": name, tabindex: 0 };
  return h("div", scroller, h("table", attributes, h("thead", {}, head), h("tbody", {}, rows)));
}

/** Runs `step` now and then, one at a time, while the page can be seen. */
export async function repeat(seconds, signal, step) {
  while (!signal.aborted) {
    if (!document.hidden) await step();
    await new Promise((resolve) => setTimeout(resolve, document.hidden ? 250 : seconds * 1000));
  }
}

/** A failed request, as a reply. */
export const failure = ({ message, status }) => ({ error: message, status });

/** A step that fetches and then shows the reply, or its `error`, unless a later one has begun. */
export function latest(fetch, show) {
  let turn = 0;
  return async () => {
    const mine = ++turn;
    const reply = await fetch().catch(failure);
    if (mine === turn) show(reply);
  };
}
