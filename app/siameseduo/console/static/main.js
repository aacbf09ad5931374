// Starts the console, and keeps the page that the address names on show.

import { amend, asked } from "./base/address.js";
import { get } from "./base/api.js";
import { fill, h, repeat } from "./base/dom.js";
import { endTyping, pressShortcut } from "./base/keys.js";
import { showHeader, showTrouble, showVersion, watchHeader } from "./frame/header.js";
import { PAGES } from "./frame/pages.js";
import { learnWhoThisIs, showFooter } from "./frame/person.js";
import { returnToPlace, watchPlace } from "./frame/place.js";
import { signedOutPage, startPage } from "./pages/start.js";
import { isOff } from "./parts/blind.js";
import { watchOutbox } from "./saving/outbox.js";

let shown = null;
let [turn, lastModel] = [0, undefined];

/** What the address leaves open is written into it, so that Back returns to the same. */
function wanted({ models }) {
  let { page, model: name } = asked();
  if (page === "watch") page = "model";
  if (!PAGES.has(page)) page = models.length && models.every(isOff) ? "label" : "problems";
  if (!PAGES.get(page).isList) name ??= lastModel ?? models[0]?.name;
  if (models.length && (page !== asked().page || name !== asked().model)) amend({ page, model: name });
  return { page, name };
}

async function refresh() {
  const mine = ++turn;
  try {
    const [deployment] = await Promise.all([get("models"), learnWhoThisIs()]);
    if (mine !== turn) return;
    const { page, name } = wanted(deployment);
    const listed = deployment.models.filter((each) => each.name === (name ?? each.name));
    if (listed.length) lastModel = name ?? lastModel;
    showHeader(deployment.models, page, name, lastModel);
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

function showPage(deployment, page, name, subject) {
  const state = subject ? "shown" : deployment.starting ? "starting" : "missing";
  showVersion(subject.version);
  if (shown?.state !== state) {
    leavePage();
    const { title, open } = PAGES.get(page);
    const [root, ending] = [h("div", { class: `page ${page}` }), new AbortController()];
    fill(document.getElementById("page"), h("h1", { class: "unseen" }, title), root);
    document.title = [title, name, deployment.name].filter(Boolean).join(" · ");
    const update = subject ? open(root, subject, ending.signal) : startPage(root, deployment, name, ending.signal);
    shown = { state, ending, update };
    returnToPlace(ending.signal);
  }
  shown.update?.(subject, deployment);
}

/** At once, so that nothing of one model stays under another's name. */
function leavePage() {
  shown?.ending.abort();
  shown = null;
  fill(document.getElementById("page"));
}

const running = new AbortController();
addEventListener("hashchange", () => (leavePage(), endTyping(), scrollTo(0, 0), refresh()), { signal: running.signal });
addEventListener("signed out", () => {
  turn += 1;
  running.abort();
  leavePage();
  fill(document.body, signedOutPage());
});
addEventListener("keydown", pressShortcut, { signal: running.signal });
addEventListener("pointerdown", endTyping);
watchHeader();
watchPlace();
showFooter();
watchOutbox(running.signal);
repeat(1.5, running.signal, refresh);
