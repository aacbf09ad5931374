// The top of every page: the choice of model, the tabs with their counts, and whether the worker answers.

import { address, asked } from "../base/address.js";
import { h, redraw } from "../base/dom.js";
import { count, plural, zoneName } from "../base/format.js";
import { settle } from "../base/settling.js";
import { PAGES } from "./pages.js";

const byId = (id) => document.getElementById(id);

/** `name` is the model that the address names, and `lastModel` the last that it did name. */
export function showHeader(models, page, name, lastModel) {
  const { isList, under = page } = PAGES.get(page);
  showChooser(models, page, name);
  for (const tab of document.querySelectorAll("nav a[data-page]")) {
    const to = tab.dataset.page;
    tab.href = address({ page: to, model: PAGES.get(to).isList ? isList && name : lastModel });
    tab.ariaCurrent = to === under ? "page" : null;
  }
  const counts = [
    ["open", (models.find((each) => each.name === lastModel) ?? models[0])?.open_queries, "open questions"],
    ["alarms", models.reduce((sum, each) => sum + each.problems, 0), "unacknowledged"],
  ];
  for (const [id, number, what] of counts) {
    byId(id).hidden = !number;
    redraw(byId(id), number ?? 0, (n) => [count(n), h("span", { class: "unseen" }, ` ${what}`)]);
  }
}

function showChooser(models, page, name) {
  const chooser = byId("model");
  const counted = ({ name: own, open_queries: open }) =>
    open && page === "label" && own !== name ? `${own} (${plural(open, "question")})` : own;
  const options = [...(PAGES.get(page).isList ? [["", "All models"]] : []), ...models.map((each) => [each.name, counted(each)])];
  chooser.hidden = !models.length;
  // A list that is open must not be redrawn for a count.
  if (document.activeElement !== chooser || chooser.length !== options.length) {
    redraw(chooser, options, () => options.map(([own, text]) => h("option", { value: own }, text)));
  }
  if (chooser.value !== (name ?? "")) chooser.value = name ?? "";
}

export function showVersion(version) {
  byId("version").hidden = version === undefined;
  redraw(byId("version"), version ?? 0, () => h("span", {}, `version ${version}`));
}

/** `trouble` is false, or a mood, a heading and advice. */
export function showTrouble(trouble) {
  const before = byId("trouble").offsetHeight;
  document.body.classList.toggle("out-of-touch", trouble[0] === "bad");
  redraw(byId("trouble"), trouble, () =>
    trouble && h("p", { class: `banner ${trouble[0]}` }, h("strong", {}, trouble[1]), " ", trouble[2]));
  if (byId("trouble").offsetHeight !== before) settle();
}

export function watchHeader() {
  byId("zone").textContent = zoneName;
  byId("model").addEventListener("change", ({ target }) => {
    const { page } = asked();
    const { under = page, isList } = PAGES.get(page) ?? {};
    location.hash = address({ ...(isList && asked()), page: under, model: target.value, offset: null });
  });
}
