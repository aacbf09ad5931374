// The Past labels page: search, correct and pin.

import { get } from "./api.js";
import { meter } from "./charts.js";
import { classButtons, keyed, keysFor, otherClass, pressShortcut } from "./choices.js";
import { announce, button, code, fill, h, hint, notice, table } from "./dom.js";
import { allValues, waveforms } from "./evidence.js";
import { ago, chip, count, moment, named, percent, sourceName, span, value } from "./format.js";
import { save } from "./outbox.js";

const PAGE = 25;
const VALUES_SHOWN = 3;

export function pastPage(root, model, signal) {
  let [turn, typing] = [0, null];
  const offsets = { labels: 0, ranges: 0 };
  const restart = () => load(Object.assign(offsets, { labels: 0, ranges: 0 }));
  const search = h("input", {
    type: "search", maxlength: 256, "aria-label": "Search", placeholder: "Search by class, source, person or date",
    oninput: () => (clearTimeout(typing), (typing = setTimeout(restart, 200))),
  });
  const order = h("select", { "aria-label": "Order", onchange: restart },
    h("option", { value: "doubt" }, "Most doubted first"), h("option", { value: "newest" }, "Newest first"));
  const pinned = h("input", { type: "checkbox", onchange: restart });
  const [examples, ranges] = [h("div", {}, hint("Reading the labels…")), h("section", { class: "card", hidden: true })];
  const dialog = h("dialog", { "aria-labelledby": "correcting", onkeydown: (event) => pressShortcut(dialog, event) });
  const filters = h("div", { class: "filters" }, search, order, h("label", {}, pinned, " Pinned only"));
  fill(root, h("section", { class: "card" }, filters, examples), ranges, dialog);

  async function load() {
    const [mine, asked] = [++turn, { model: model.name, search: search.value, limit: PAGE }];
    try {
      const [found, spans] = await Promise.all([
        get("labels", { ...asked, offset: offsets.labels, order: order.value, pinned: pinned.checked }),
        get("ranges", { ...asked, offset: offsets.ranges }),
      ]);
      if (mine !== turn || signal.aborted) return;
      fill(examples, exampleList(found));
      ranges.hidden = !spans.ranges.length;
      fill(ranges, h("h2", {}, "Time ranges", h("small", {}, "each stands for some of the labels above")),
        table("Time ranges", ["Label", "Range", "By", "Change"], spans.ranges.map(rangeRow), { class: "records" }),
        pager("ranges", spans.ranges.length, spans.matching));
      announce(`${count(found.matching)} labels found.`);
    } catch (error) {
      fill(examples, notice("The labels cannot be read", hint(`The cause: ${error.message}.`), button("Try again", load)));
    }
  }

  function exampleList({ examples: found, matching, searched }) {
    if (!searched) {
      return notice("No labels yet", hint("Answer a question on the Label page, or run ", code("siameseduo teach FILE"), "."));
    }
    if (!found.length) return notice("Nothing matches", hint(`Try fewer words: ${count(searched)} labels were searched.`));
    const headings = ["Label", "The model now", "Reading", "By", "Change"];
    return [table("Past labels", headings, found.map(exampleRow), { class: "records" }), pager("labels", found.length, matching)];
  }

  function pager(list, shown, all) {
    const from = offsets[list];
    const step = (text, to, disabled) => button(text, () => load((offsets[list] = to)), { disabled });
    return all > PAGE && h("div", { class: "pager" },
      hint(`${count(from + 1)} to ${count(from + shown)} of ${count(all)}`),
      step("Previous", from - PAGE, !from), step("Next", from + PAGE, from + shown >= all));
  }

  const labelOf = ({ label }, note) => [
    label === null ? h("span", { class: "chip hollow" }, "no label") : chip(model, label),
    note && h("small", { class: "good" }, note),
  ];

  /** A saved change shows in place, so that the list does not jump under the reader. */
  async function change(item, message, subject, cell) {
    const what = `${subject} as ${message.label ?? "withdrawn"}`;
    if (await save({ model: model.name, id: item.id, ...message }, what)) return false;
    fill(cell, labelOf(Object.assign(item, message), "Saved"));
    announce(`Saved: ${what}.`);
    return true;
  }

  function correct(title, subtitle, evidence, choose) {
    const done = (label) => (dialog.close(), choose(label));
    fill(dialog,
      h("h2", { id: "correcting", tabindex: -1, autofocus: true }, title), hint(subtitle), evidence,
      h("div", { class: "choices" }, classButtons(model, keysFor(model.classes), {}, done)),
      otherClass(model, done),
      h("div", { class: "actions" }, keyed("W", "Withdraw", () => done(null)), keyed("Escape", "Cancel", () => dialog.close())));
    dialog.showModal();
  }

  function exampleRow(example) {
    const { source, timestamp, features, predicted, doubt } = example;
    const subject = `${sourceName(source)} at ${moment(timestamp)}`;
    const [label, opinion] = [h("th", { scope: "row" }, labelOf(example)), h("td")];
    if (doubt !== null) {
      const verdict = predicted === example.label ? "agrees" : ["says ", h("bdi", {}, predicted)];
      fill(opinion, h("span", {}, verdict),
        h("small", { class: "doubt" }, meter(doubt, doubt > 0.5 ? "var(--bad)" : "var(--faint)"), `${percent(doubt)} doubt`));
    }
    const pin = button("Pin", async () => {
      await change(example, { label: example.label, pinned: !example.pinned }, subject, label);
      pin.ariaPressed = example.pinned;
    }, { "aria-pressed": String(example.pinned), title: "A pinned example is never forgotten", disabled: example.label === null });
    const open = () => correct("Correct this label", subject, [waveforms(features), allValues(features, named(features).length <= 12)],
      async (name) => {
        // A pin was given for the old class, so it goes with that.
        const stillPinned = example.pinned && name === example.label;
        if (await change(example, { label: name, pinned: stillPinned }, subject, label)) fill(opinion);
        pin.ariaPressed = example.pinned;
        pin.disabled = example.label === null;
      });
    const values = named(features).slice(0, VALUES_SHOWN).map(([name, each]) => `${name} ${value(each)}`);
    return h("tr", {}, label, opinion,
      h("td", { class: "long" }, h("bdi", { title: example.id }, sourceName(source)), `, ${moment(timestamp)}`, h("small", {}, values.join(" · "))),
      h("td", {}, h("bdi", {}, example.labelled_by ?? "unsigned"), h("small", {}, ago(example.labelled_at))),
      h("td", { class: "buttons" }, pin, button("Correct", open)));
  }

  function rangeRow(range) {
    const { source, from, to } = range;
    const subject = `${sourceName(source)}, ${span(from, to)}`;
    const label = h("th", { scope: "row" }, labelOf(range));
    const open = () => correct("Correct this range", subject, null,
      (name) => change(range, { label: name, source, from, to }, subject, label));
    return h("tr", {}, label, h("td", { class: "long" }, subject), h("td", {}, h("bdi", {}, range.labelled_by ?? "unsigned")),
      h("td", { class: "buttons" }, button("Correct", open)));
  }

  load();
  return (fresh) => (model = fresh);
}
