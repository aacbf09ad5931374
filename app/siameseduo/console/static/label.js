// The Label page: one question after another.

import { keyed, pressShortcut } from "./choices.js";
import { announce, button, code, fill, h, hint, notice, redraw, repeat } from "./dom.js";
import { reasonOf } from "./evidence.js";
import { moment, percent, plural, sourceName } from "./format.js";
import { save } from "./outbox.js";
import { question } from "./question.js";
import { Queue } from "./queue.js";

const RENEW_SECONDS = 30;

export function labelPage(root, model, signal) {
  const queue = new Queue(model.name);
  const history = []; // of what can be undone
  let current = null;
  let busy = null; // the job in hand: a key pressed meanwhile would land on a question not yet seen
  let taught = null; // the model's version before the last answer

  const [evidence, panel] = [h("section", { class: "card evidence" }), h("div", { class: "panel" })];
  const waiting = h("div");
  const [status, learned] = [h("span", { role: "status" }), h("small")];
  const undoButton = keyed("U", "Undo", async () => (await busy, alone(undo)), { hidden: true, class: "quiet" });
  const outcome = h("div", { class: "outcome" }, h("p", {}, status, learned), undoButton);
  const side = h("section", { class: "card answer", "aria-label": "Your answer" }, panel, outcome);
  fill(root, evidence, side);

  function say(text, mood = "") {
    fill(status, text);
    outcome.className = `outcome ${mood}`;
    undoButton.hidden = !history.length || mood === "bad";
    fill(learned);
  }

  async function alone(job) {
    if (busy || signal.aborted) return;
    root.classList.add("busy");
    await (busy = job().finally(() => ((busy = null), root.classList.remove("busy"))));
  }

  function show(query) {
    const hadFocus = side.contains(document.activeElement);
    const actions = { answer: (...given) => alone(() => answer(...given)), skip: () => alone(skip) };
    current = query && question(model, query, actions);
    root.classList.toggle("idle", !current);
    fill(evidence, current?.evidence ?? waiting);
    fill(panel, current?.panel);
    if (!current) return;
    if (hadFocus) current.title.focus({ preventScroll: true });
    scrollTo(0, 0);
    const guess = query.predicted === null ? "" : ` The model says ${query.predicted}.`;
    announce(`Question about ${sourceName(query.source)}, ${moment(query.timestamp)}. ${reasonOf(query)}${guess}`);
  }

  async function advance() {
    const reply = await queue.next().catch((error) => ({ error: error.message }));
    if (signal.aborted) return reply.query && queue.release(reply.query.id);
    const { budget, labels } = model;
    if (!reply.query) redraw(waiting, { ...reply, budget, labels, mine: queue.hasSkipped }, idle);
    if (reply.query || current) show(reply.query ?? null);
  }

  function skip() {
    queue.skip(current.query.id);
    history.push({ query: current.query });
    say("Skipped.");
    return advance();
  }

  async function answer(message, subject) {
    taught = model.version;
    say("Saving…");
    const what = `${subject} as ${message.label ?? "“cannot tell”"}`;
    const cause = await save(message, what);
    if (cause) say(`Not saved: ${cause}. Answer again, or try later from the top of the page.`, "bad");
    else if (message.id === current?.query.id) await advance();
  }

  // Also heard when an answer that had failed is sent again.
  function saved({ detail: { message, what } }) {
    if (message.model !== model.name) return;
    const isCurrent = current && message.id === current.query.id;
    if ("from" in message) current?.rangeSaved(message);
    else queue.answered(message.id);
    if (isCurrent || ("from" in message && message.label !== null)) {
      history.push({ message, what, query: isCurrent && current.query });
    }
    say(`Saved: ${what}.`, "good");
    if (isCurrent) alone(advance);
  }

  async function undo() {
    const last = history.at(-1);
    if (!last) return;
    if (!last.message) return unskip(history.pop().query);
    say("Undoing…");
    taught = model.version;
    const cause = await save({ ...last.message, label: null }, `the undoing of ${last.what}`);
    if (cause) return say(`Not undone: ${cause}. Try again from the top of the page.`, "bad");
    history.length = history.indexOf(last);
    say(`Undone: ${last.what}.`);
    if (!last.query) return;
    goBack(last.query);
    current.isUndone = true;
  }

  async function unskip(query) {
    const isFree = await queue.renew(query.id).catch(() => false);
    say(isFree ? "Back to the one you skipped." : "The one you skipped has gone to someone else.");
    if (isFree) goBack(query);
  }

  function goBack(query) {
    if (current && current.query.id !== query.id) queue.release(current.query.id);
    show(query);
  }

  function idle({ error, held_by_others: held, skipped, mine, budget, labels }) {
    if (error) {
      return notice("No question can be fetched",
        hint(`The cause: ${error}. This page keeps trying.`),
        hint("If it goes on, look at the workers' logs, and run ", code("siameseduo check"), "."));
    }
    const pace = budget
      ? `The model asks about at most ${percent(budget, 3)} of its readings. The next question will appear here as more of them arrive.`
      : ["Its budget is 0, so it will never ask: raise the setting ", code("budget"), "."];
    return notice(held ? "Every open question is with someone else" : "No questions for now",
      held > 0 && hint(`${plural(held, "question")} will come here if left for two minutes.`),
      hint(pace),
      !labels && hint("If you have labelled readings in a file, ", code("siameseduo teach FILE"), " gives it a start."),
      mine && skipped > 0 && button("Show the ones I skipped", () => queue.forgetSkips()));
  }

  async function renew() {
    const held = current;
    if (!held || held.isUndone || busy) return;
    const isMine = await queue.renew(held.query.id).catch(() => true);
    if (isMine || held !== current || busy) return;
    say("This question has closed, or gone to someone else. Skip it, or answer all the same.", "bad");
  }

  const leave = () => current && queue.release(current.query.id);
  addEventListener("saved", saved, { signal });
  addEventListener("keydown", (event) => pressShortcut(side, event), { signal });
  addEventListener("pagehide", leave, { signal });
  signal.addEventListener("abort", leave);
  show(null);
  fill(waiting, notice("Fetching a question…"));
  repeat(1, signal, () => current || alone(advance));
  repeat(RENEW_SECONDS, signal, renew);

  return (fresh) => {
    model = fresh;
    current?.update(model);
    if (taught !== null && model.version > taught && outcome.matches(".good")) {
      fill(learned, `The model has gone from version ${taught} to ${model.version}.`);
      taught = null;
    }
  };
}
