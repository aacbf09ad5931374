// Controls whose values live in the address.

import { amend, asked } from "../base/address.js";
import { button, h, hint } from "../base/dom.js";
import { count } from "../base/format.js";

const SEARCH_HELP = 'Any case. db-1 does not find db-10, but db-1* does. "Quotes" find a whole name.';

function changer(name, changed) {
  return (given) => (amend({ [name]: given, offset: null }), changed());
}

export function textFilter(name, label, changed, placeholder = label, title) {
  let pause = null;
  function oninput({ target }) {
    changer(name, () => clearTimeout(pause))(target.value.trim());
    pause = setTimeout(() => target.isConnected && changed(), 250);
  }
  return h("input", { type: "search", maxlength: 250, "aria-label": label, placeholder, title, value: asked()[name], oninput });
}

/** The one search, which works alike on every page. `what` says what it looks in. */
export const searchFilter = (changed, what, name = "search") => textFilter(name, "Search", changed, `Search ${what}`, SEARCH_HELP);

/** `options` are [value, text] pairs. One in the address that is not among them is shown as it is. */
export function choiceFilter(name, label, options, changed) {
  const now = asked()[name] ?? options[0][0];
  const all = options.some(([each]) => each === now) ? options : [...options, [now, now]];
  return h("select", { "aria-label": label, onchange: ({ target }) => changer(name, changed)(target.value) },
    all.map(([each, text]) => h("option", { value: each, selected: each === now }, text)));
}

export function flagFilter(name, label, changed) {
  const onchange = ({ target }) => changer(name, changed)(target.checked && "true");
  return h("label", {}, h("input", { type: "checkbox", checked: asked()[name] === "true", onchange }), ` ${label}`);
}

export const REVIEWS = [["", "Any review"], ["none", "Not reviewed"], ["real", "Real"], ["false", "False"]];

export const filterBar = (...controls) => h("div", { class: "filters", role: "search" }, controls);

/** An earlier release's addresses have `source` and `name` where there is now one search. */
export function searchFromOldAddress() {
  const { source, name, search } = asked();
  if (source || name) amend({ search: search ?? [source, name].filter(Boolean).join(" "), source: null, name: null });
}

/** A new page is read from its top, so the view and the keyboard go to the top of `list`. */
export function pager(list, from, shown, all, size, go) {
  async function turn(to) {
    await go(to);
    list.tabIndex = -1;
    list.focus({ preventScroll: true });
    if (list.getBoundingClientRect().top < 0) list.scrollIntoView();
  }
  return (from > 0 || all > shown) && h("div", { class: "pager" },
    hint(shown ? `${count(from + 1)} to ${count(from + shown)} of ${count(all)}` : `None of ${count(all)}`),
    button("Previous", () => turn(Math.max(from - size, 0)), { disabled: !from }),
    button("Next", () => turn(from + size), { disabled: from + shown >= all }));
}

/** For a list whose offset is in the address. */
export const addressPager = (list, shown, all, size, load) =>
  pager(list, +(asked().offset ?? 0), shown, all, size, (to) => (amend({ offset: to }), load()));
