// The card of buttons that stays in view: beside the page at a desk, and along the bottom of a phone.

import { h } from "../base/dom.js";

/** On a phone it grows upwards, so its buttons stay where they are. The page leaves room for it. */
export function sheet(name, signal, ...content) {
  const node = h("section", { class: "card answer writes", "aria-label": name }, content);
  const leaveRoom = (pixels) => document.documentElement.style.setProperty("--sheet", `${pixels}px`);
  const sizes = new ResizeObserver(() => leaveRoom(node.offsetHeight));
  sizes.observe(node);
  signal.addEventListener("abort", () => (sizes.disconnect(), leaveRoom(0)));
  return node;
}
