// The frame: which model and page are shown, and whether the worker answers.

import { get } from "./api.js";
import { code, fill, h, hint, notice, redraw, repeat } from "./dom.js";
import { eventPage } from "./event.js";
import { count, plural } from "./format.js";
import { labelPage } from "./label.js";
import { showUnsaved } from "./outbox.js";
import { pastPage } from "./past.js";
import { trafficCards } from "./traffic.js";
import { watchPage } from "./watch.js";

const PAGES = new Map([
  ["label", ["Label", labelPage]],
  ["watch", ["Watch", watchPage]],
  ["past", ["Past labels", pastPage]],
  ["event", ["Event", eventPage]],
]);
const byId = (id) => document.getElementById(id);
let shown = { key: null, ending: new AbortController() };
let turn = 0;

const address = (page, model) => `#${new URLSearchParams(model === undefined ? { page } : { page, model })}`;

function wanted() {
  const given = new URLSearchParams(location.hash.slice(1));
  const page = PAGES.has(given.get("page")) ? given.get("page") : "label";
  return { page, name: given.get("model") ?? shown.name, id: given.get("id") };
}

async function refresh() {
  const mine = ++turn;
  try {
    const deployment = await get("models");
    const { page, name = deployment.models[0]?.name } = wanted();
    const exists = deployment.models.some((each) => each.name === name);
    if (mine === turn && !shown.key) showFrame(deployment, page, null); // in case this model fails
    const model = exists ? await get("model", { model: name }) : null;
    if (mine !== turn) return;
    showTrouble(deployment.unready.length > 0 && [
      "warn", `This worker is not ready: ${deployment.unready.join("; ")}.`,
      "If that lasts, look at its log, or open another worker's console.",
    ]);
    showFrame(deployment, page, model);
    showPage(deployment, page, name, model);
  } catch (error) {
    if (mine !== turn) return;
    showTrouble([
      "bad", `Out of touch: ${error.message}.`,
      "What you see may be old. This page keeps trying; any other worker's console will also do.",
    ]);
  }
}

function showTrouble(trouble) {
  redraw(byId("trouble"), trouble, () =>
    trouble && h("p", { class: `banner ${trouble[0]}` }, h("strong", {}, trouble[1]), " ", trouble[2]));
}

function showFrame({ models }, page, model) {
  const chooser = byId("model");
  chooser.hidden = !models.length;
  if (document.activeElement !== chooser) {
    const label = ({ name, open_queries: open }) =>
      open && name !== model?.name ? `${name} (${plural(open, "question")})` : name;
    redraw(chooser, models.map((each) => [each.name, label(each)]), (pairs) =>
      pairs.map(([value, text]) => h("option", { value }, text)));
    chooser.selectedIndex = models.findIndex((each) => each.name === model?.name);
  }
  for (const link of document.querySelectorAll("nav a")) {
    link.href = address(link.dataset.page, model?.name);
    link.ariaCurrent = link.dataset.page === page ? "page" : null;
  }
  byId("version").hidden = !model;
  redraw(byId("version"), model?.version ?? 0, (version) => h("span", {}, `version ${version}`));
  const badges = [["open", model?.open_queries, "questions"], ["alarms", model?.open_events, "events"]];
  for (const [id, number, what] of badges) {
    byId(id).hidden = !number;
    redraw(byId(id), number ?? 0, (n) => [count(n), h("span", { class: "unseen" }, ` open ${what}`)]);
  }
}

function showPage(deployment, page, name, model) {
  const key = JSON.stringify([page, name, Boolean(model), wanted().id]);
  if (key !== shown.key) {
    shown.ending.abort();
    const [title, open] = PAGES.get(page);
    const [root, ending] = [h("div", { class: `page ${page}` }), new AbortController()];
    fill(byId("page"), h("h1", { class: "unseen" }, title), root);
    document.title = [title, model?.name, deployment.name].filter(Boolean).join(" · ");
    const update = model ? open(root, model, ending.signal, wanted().id) : noModel(root, deployment, name, ending.signal);
    shown = { key, name, ending, update };
  }
  shown.update?.(model);
}

function noModel(root, { input, models }, name, signal) {
  root.className = "page start";
  const advice = models.length
    ? notice(["There is no model named ", h("bdi", {}, name)], hint("Choose another at the top."))
    : notice("No readings yet",
        hint("A model appears with its first reading. This worker reads ", code(input.join(", ")), "."),
        hint("Send it one like this, or name your own topic in the setting ", code("input.topics"), ":"),
        h("pre", {}, '{"source": "pump-7", "temp": 71.5, "rpm": 1200}'),
        hint("Already sending? ", code("siameseduo inspect"), " shows how your messages are read."));
  fill(root, h("section", { class: "card wide" }, advice), trafficCards(signal));
}

for (const [id, property] of [["person", "value"], ["keys", "checked"]]) {
  const [input, key] = [byId(id), `siameseduo ${id}`];
  input[property] = JSON.parse(localStorage.getItem(key)) ?? input[property];
  input.addEventListener("input", () => localStorage.setItem(key, JSON.stringify(input[property])));
}
byId("model").addEventListener("change", ({ target }) => {
  location.hash = address(wanted().page.replace("event", "watch"), target.value);
});
addEventListener("hashchange", refresh);
showUnsaved();
repeat(1.5, new AbortController().signal, refresh);
