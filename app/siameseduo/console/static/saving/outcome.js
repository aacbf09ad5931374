// What came of the last change on a page, and Undo.

import { fill, h } from "../base/dom.js";
import { keyed } from "../base/keys.js";
import { settle } from "../base/settling.js";
import { isSigned } from "../frame/person.js";
import { save, undo } from "./outbox.js";

/** `changed` hears of each edit of this model that is saved, however late, and of each undo. */
export function outcomeOf(root, model, signal, changed = () => {}) {
  const history = []; // edits, and steps with a `back` of their own
  let busy = null;
  const [status, detail] = [h("span", { role: "status" }), h("small")];
  const undoButton = keyed("U", "Undo", () => after(undoLast), { hidden: true, class: "quiet undo" });
  const node = h("div", { class: "outcome" }, h("p", {}, status, detail), undoButton);

  function say(text, mood = "") {
    fill(status, text);
    fill(detail);
    node.className = `outcome ${mood}`;
    undoButton.hidden = !history.length || mood === "bad";
  }

  /** One job at a time. Input meanwhile would be for something not yet seen, and is dropped. */
  async function alone(job) {
    if (busy || signal.aborted) return;
    root.classList.add("busy");
    await (busy = Promise.resolve().then(job).finally(() => ((busy = null), root.classList.remove("busy"))));
  }

  async function after(job) {
    while (busy) await busy;
    await alone(job);
  }

  async function undoLast() {
    if (undoButton.hidden) return; // the change that it was pressed for has failed
    const last = history.pop();
    if (last.back) return last.back();
    say("Undoing…");
    const { cause } = await undo(last);
    if (cause) say(`Not undone: ${cause}.`, "bad");
    await hearing;
  }

  let hearing = null;
  addEventListener("saved", ({ detail: edit }) => {
    if (model && edit.message.model !== model) return;
    if (!edit.of) history.push(edit);
    say(edit.of ? `${edit.of.reply ? "Undone" : "Discarded"}: ${edit.of.what}.` : `Saved: ${edit.what}.`, "good");
    fill(detail, edit.reply.note && `But it ${edit.reply.note}.`);
    settle();
    hearing = busy ? changed(edit) : alone(() => changed(edit));
  }, { signal });

  return {
    node, say, alone, detail,
    get isBusy() { return Boolean(busy); },
    remember: (back) => history.push({ back }),
    async save(...edit) {
      if (!(await isSigned())) return say("Not saved: a change needs a name to sign it.", "bad");
      await alone(async () => {
        say("Saving…");
        undoButton.hidden = false;
        const { cause } = await save(...edit);
        if (cause) say(`Not saved: ${cause}. It is kept at the top of the page.`, "bad");
        await hearing;
      });
    },
  };
}
