// The frame: which model and page are shown, and whether the worker answers.

import { address, amend, asked } from "./address.js";
import { get } from "./api.js";
import { isOff } from "./blind.js";
import { code, fill, h, hint, notice, redraw, repeat } from "./dom.js";
import { eventPage } from "./event.js";
import { eventsPage } from "./events.js";
import { count, plural } from "./format.js";
import { historyPage } from "./history.js";
import { endTyping, pressShortcut } from "./input.js";
import { labelPage } from "./label.js";
import { modelPage } from "./model.js";
import { watchOutbox } from "./outbox.js";
import { pastPage } from "./past.js";
import { showPreferences } from "./person.js";
import { problemPage } from "./problem.js";
import { sourcePage } from "./source.js";
import { sourcesPage } from "./sources.js";
import { trafficCards } from "./traffic.js";

// A page of a list is given the models in view; any other, its one model in full.
const PAGES = new Map([
  ["events", { title: "Events", open: eventsPage, isList: true }],
  ["event", { title: "Event", open: eventPage, under: "events" }],
  ["problem", { title: "Problem", open: problemPage, under: "events" }],
  ["sources", { title: "Sources", open: sourcesPage, isList: true }],
  ["source", { title: "Source", open: sourcePage, under: "sources" }],
  ["label", { title: "Label", open: labelPage }],
  ["past", { title: "Past labels", open: pastPage }],
  ["history", { title: "History", open: historyPage }],
  ["model", { title: "Model", open: modelPage }],
]);
const byId = (id) => document.getElementById(id);
let shown = null;
let [turn, lastModel] = [0, undefined];

/** What the address leaves open is written into it, so that Back returns to the same. */
function wanted({ models }) {
  let { page, model: name } = asked();
  if (page === "watch") page = "model";
  if (!PAGES.has(page)) page = models.every(isOff) ? "label" : "events";
  if (!PAGES.get(page).isList) name ??= lastModel ?? models[0]?.name;
  if (models.length && (page !== asked().page || name !== asked().model)) amend({ page, model: name });
  return { page, name };
}

async function refresh() {
  const mine = ++turn;
  try {
    const deployment = await get("models");
    if (mine !== turn) return;
    const { page, name } = wanted(deployment);
    const listed = deployment.models.filter((each) => each.name === (name ?? each.name));
    if (listed.length) lastModel = name ?? lastModel;
    showFrame(deployment, page, name);
    const subject = listed.length > 0 && (PAGES.get(page).isList ? listed : await get("model", { model: name }));
    if (mine !== turn) return;
    showTrouble(deployment.unready.length > 0 && [
      "warn", `This worker is not ready: ${deployment.unready.join("; ")}.`,
      "If that lasts, look at its log, or open another worker's console.",
    ]);
    showPage(deployment, page, name, subject);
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

function showFrame({ models }, page, name) {
  const [chooser, { isList, under = page }] = [byId("model"), PAGES.get(page)];
  const counted = ({ name: own, open_queries: open }) =>
    open && page === "label" && own !== name ? `${own} (${plural(open, "question")})` : own;
  const options = [...(isList ? [["", "All models"]] : []), ...models.map((each) => [each.name, counted(each)])];
  chooser.hidden = !models.length;
  // A list that is open must not be redrawn for a count.
  if (document.activeElement !== chooser || chooser.length !== options.length) {
    redraw(chooser, options, () => options.map(([value, text]) => h("option", { value }, text)));
  }
  if (!shown || chooser.value !== (name ?? "")) chooser.value = name ?? "";
  for (const link of document.querySelectorAll("nav a")) {
    const to = link.dataset.page;
    link.href = address({ page: to, model: PAGES.get(to).isList ? isList && name : lastModel });
    link.ariaCurrent = to === under ? "page" : null;
  }
  const badges = [
    ["open", (models.find((each) => each.name === lastModel) ?? models[0])?.open_queries, "open questions"],
    ["alarms", models.reduce((sum, each) => sum + each.unacknowledged, 0), "unacknowledged"],
  ];
  for (const [id, number, what] of badges) {
    byId(id).hidden = !number;
    redraw(byId(id), number ?? 0, (n) => [count(n), h("span", { class: "unseen" }, ` ${what}`)]);
  }
}

function showPage(deployment, page, name, subject) {
  byId("version").hidden = subject.version === undefined;
  redraw(byId("version"), subject.version ?? 0, (version) => h("span", {}, `version ${version}`));
  if (shown?.exists !== Boolean(subject)) {
    leavePage();
    const { title, open } = PAGES.get(page);
    const [root, ending] = [h("div", { class: `page ${page}` }), new AbortController()];
    fill(byId("page"), h("h1", { class: "unseen" }, title), root);
    document.title = [title, name, deployment.name].filter(Boolean).join(" · ");
    const update = subject ? open(root, subject, ending.signal) : noModel(root, deployment, name, ending.signal);
    shown = { exists: Boolean(subject), ending, update };
  }
  shown.update?.(subject);
}

/** At once, so that nothing of one model stays under another's name. */
function leavePage() {
  shown?.ending.abort();
  shown = null;
  fill(byId("page"));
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

byId("model").addEventListener("change", ({ target }) => {
  const { page } = asked();
  const { under = page, isList } = PAGES.get(page) ?? {};
  location.hash = address({ ...(isList && asked()), page: under, model: target.value, offset: null });
});
addEventListener("hashchange", () => (leavePage(), endTyping(), scrollTo(0, 0), refresh()));
addEventListener("keydown", pressShortcut);
addEventListener("pointerdown", endTyping);
showPreferences();
watchOutbox();
repeat(1.5, new AbortController().signal, refresh);
