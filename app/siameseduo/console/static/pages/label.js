// The Label page: one question after another.

import { announce, button, code, fill, h, hint, notice, redraw, repeat } from "../base/dom.js";
import { moment, percent, plural, sourceName } from "../base/format.js";
import { settle } from "../base/settling.js";
import { mayWrite } from "../frame/person.js";
import { reasonOf } from "../labelling/evidence.js";
import { question } from "../labelling/question.js";
import { Queue } from "../labelling/queue.js";
import { sheet } from "../parts/sheet.js";
import { outcomeOf } from "../saving/outcome.js";

const RENEW_SECONDS = 30;

export function labelPage(root, model, signal) {
  if (!mayWrite()) return viewersPage(root);
  const queue = new Queue(model.name);
  const outcome = outcomeOf(root, model.name, signal, changed);
  let current = null;
  let taught = null; // the model's version before the last answer

  const [evidence, panel] = [h("section", { class: "card evidence" }), h("div", { class: "panel" })];
  const waiting = h("div");
  const side = sheet("Your answer", signal, panel, outcome.node);
  fill(root, evidence, side);

  function answer(...edit) {
    taught = model.version;
    outcome.save(...edit);
  }

  function show(query) {
    const hadFocus = side.contains(document.activeElement);
    current = query && question(model, query, { answer, skip: () => outcome.alone(skip) });
    root.classList.toggle("idle", !current);
    fill(evidence, current?.evidence ?? waiting);
    fill(panel, current?.panel);
    if (!current) return;
    settle();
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
    const { id } = current.query;
    queue.skip(id);
    outcome.remember(async () =>
      outcome.say(await goBack(id) ? "Back to the one you skipped." : "The one you skipped has gone to someone else."));
    outcome.say("Skipped.");
    return advance();
  }

  async function changed(edit) {
    const { path, message: { id } } = edit.of ?? edit;
    if (path === "ranges") return current?.rangeChanged(edit);
    if (path !== "labels") return;
    if (!edit.of) return id === current?.query.id && advance();
    if (edit.of.reply && !(await goBack(id))) fill(outcome.detail, "Its question has closed, or gone to someone else.");
  }

  async function goBack(id) {
    const query = await queue.take(id).catch(() => null);
    if (!query) return false;
    if (current && current.query.id !== id) queue.release(current.query.id);
    show(query);
    return true;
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
    if (!held || outcome.isBusy) return;
    const isMine = await queue.take(held.query.id).catch(() => true);
    if (isMine || held !== current || outcome.isBusy) return;
    outcome.say("This question has closed, or gone to someone else. Skip it, or answer all the same.", "bad");
  }

  const leave = () => current && queue.release(current.query.id);
  addEventListener("pagehide", leave, { signal });
  signal.addEventListener("abort", leave);
  show(null);
  fill(waiting, notice("Fetching a question…"));
  repeat(1, signal, () => current || outcome.alone(advance));
  repeat(RENEW_SECONDS, signal, renew);

  return (fresh) => {
    model = fresh;
    current?.update(model);
    if (taught !== null && model.version > taught && outcome.node.matches(".good")) {
      fill(outcome.detail, `The model has gone from version ${taught} to ${model.version}.`);
      taught = null;
    }
  };
}

function viewersPage(root) {
  const waiting = h("section", { class: "card wide" });
  fill(root, waiting);
  return ({ open_queries: open }) => redraw(waiting, open, () => notice(plural(open, "open question"), hint("It takes a labeller to answer one.")));
}
