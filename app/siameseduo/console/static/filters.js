// Controls whose values live in the address.

import { amend, asked } from "./address.js";
import { button, h, hint } from "./dom.js";
import { count } from "./format.js";

function changer(name, changed) {
  return (value) => (amend({ [name]: value, offset: null }), changed());
}

export function textFilter(name, label, changed, placeholder = label) {
  let pause = null;
  function oninput({ target }) {
    changer(name, () => clearTimeout(pause))(target.value);
    pause = setTimeout(() => target.isConnected && changed(), 250);
  }
  return h("input", { type: "search", maxlength: 250, "aria-label": label, placeholder, value: asked()[name], oninput });
}

/** `options` are [value, text] pairs. One in the address that is not among them is shown as it is. */
export function choiceFilter(name, label, options, changed) {
  const now = asked()[name] ?? options[0][0];
  const all = options.some(([value]) => value === now) ? options : [...options, [now, now]];
  return h("select", { "aria-label": label, onchange: ({ target }) => changer(name, changed)(target.value) },
    all.map(([value, text]) => h("option", { value, selected: value === now }, text)));
}

export function flagFilter(name, label, changed) {
  const onchange = ({ target }) => changer(name, changed)(target.checked && "true");
  return h("label", {}, h("input", { type: "checkbox", checked: asked()[name] === "true", onchange }), ` ${label}`);
}

/** Text without a wildcard finds any name that has it. */
export const pattern = (text) => text && (text.includes("*") ? text : `*${text}*`);

export function pager(from, shown, all, size, go) {
  return (from > 0 || all > shown) && h("div", { class: "pager" },
    hint(shown ? `${count(from + 1)} to ${count(from + shown)} of ${count(all)}` : `None of ${count(all)}`),
    button("Previous", () => go(Math.max(from - size, 0)), { disabled: !from }),
    button("Next", () => go(from + size), { disabled: from + shown >= all }));
}
