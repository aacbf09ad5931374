// The Past labels page: search, correct and pin.

import { asked, filled } from "../base/address.js";
import { get } from "../base/api.js";
import { showDialog } from "../base/dialog.js";
import { announce, button, code, fill, h, hint, notice, table } from "../base/dom.js";
import { chip, count, minute, moment, named, percent, sourceName, span, value, zone } from "../base/format.js";
import { keyed } from "../base/keys.js";
import { meter } from "../charts/sketches.js";
import { mayWrite, person } from "../frame/person.js";
import { classButtons, keysOf, otherClass } from "../labelling/choices.js";
import { allValues, relativeNote, waveforms } from "../labelling/evidence.js";
import { Pages } from "../labelling/paging.js";
import { choiceFilter, filterBar, flagFilter, pager, searchFilter } from "../parts/filters.js";
import { periodFilter } from "../parts/period.js";
import { outcomeOf } from "../saving/outcome.js";

const PAGE = 25;
const VALUES_SHOWN = 3;

export function pastPage(root, model, signal) {
  const outcome = outcomeOf(root, model.name, signal, changed);
  const [examples, ranges] = [h("div", {}, hint("Reading the labels…")), h("section", { class: "card", hidden: true })];
  const replaced = new Map(); // by edit, its row as it was
  let lists = {};

  async function search(path, fields) {
    const reply = await get(path, { model: model.name, zone, ...fields });
    return { ...reply, rows: reply.examples ?? reply.ranges };
  }

  function load(paths = ["labels", "ranges"]) {
    const { search: words = "", order = "doubt", pinned = false, since, until } = asked();
    for (const path of paths) {
      const fields = { search: words, ...filled({ since, until }), ...(path === "labels" && { order, pinned }) };
      lists[path] = new Pages((offset, limit) => search(path, { ...fields, offset, limit }), PAGE);
    }
    return Promise.all(paths.map((path) => turn(path, "next")));
  }

  async function turn(path, way) {
    const list = lists[path];
    try {
      await list[way]();
      if (list !== lists[path]) return;
      draw(path);
      if (path === "labels") announce(`${count(list.total)} labels found.`);
    } catch (error) {
      fill(examples, notice("The labels cannot be read", hint(`The cause: ${error.message}.`), button("Try again", () => load())));
    }
  }

  function draw(path) {
    const { rows, before, total, reply } = lists[path];
    const paging = pager(path === "ranges" ? ranges : examples, before, rows.length, total, PAGE, (to) => outcome.alone(() => turn(path, to > before ? "next" : "previous")));
    if (path === "ranges") {
      ranges.hidden = !rows.length;
      fill(ranges, h("h2", {}, "Time ranges", h("small", {}, "each stands for some of the labels above")),
        table("Time ranges", ["Label", "Range", "By", "Change"], rows.map(rangeRow), { class: "records" }), paging);
    } else if (!reply.searched) {
      fill(examples, notice("No labels yet", hint("Answer a question on the Label page, or run ", code("siameseduo teach FILE"), ".")));
    } else if (!rows.length) {
      fill(examples, notice("Nothing matches", hint(`Try fewer words: ${count(reply.searched)} labels were searched.`)));
    } else {
      const headings = ["Label", "The model now", "Reading", "By", "Change"];
      fill(examples, relativeNote(model), table("Past labels", headings, rows.map(exampleRow), { class: "records" }), paging);
    }
  }

  const listOf = ({ path }) => (path === "ranges" ? "ranges" : "labels");

  /** A change shows in place, so that the list does not jump under the reader. */
  function update(path, row, fields) {
    Object.assign(row, fields);
    draw(path);
  }

  function changed({ of, ...edit }) {
    const [path, { id, label, pinned, edit_id: key }] = [listOf(of ?? edit), (of ?? edit).message];
    const [row, { version }] = [lists[path].find(id), edit.reply];
    if (row && !of) {
      replaced.set(key, { ...row });
      const given = edit.path !== "pins" && { label, labelled_by: person(), labelled_at: new Date().toISOString(), doubt: null };
      update(path, row, { ...given, pinned, version, note: "Saved" });
    } else if (row && replaced.has(key)) {
      update(path, row, { ...replaced.get(key), version, note: "Undone" });
    }
    if (path === "ranges") return load(["labels"]);
  }

  addEventListener("stale", async ({ detail: edit }) => {
    const [path, { id }] = [listOf(edit.of ?? edit), (edit.of ?? edit).message];
    const found = await search(path, { search: id, limit: 100 }).catch(() => null);
    const [row, now] = [lists[path].find(id), found?.rows.find((each) => each.id === id)];
    if (row && found) update(path, row, { ...(now ?? { label: null, version: "none" }), note: "Changed by someone else" });
  }, { signal });

  const labelOf = ({ label, note }) => h("th", { scope: "row" },
    label === null ? h("span", { class: "chip hollow" }, "no label") : chip(model, label), note && h("small", {}, note));

  const change = (path, { id, version }, fields, what) =>
    outcome.save(path, { model: model.name, id, if_version: version, ...fields }, what);

  function correct(title, subject, evidence, choose) {
    const done = (label) => (close(), choose(label, `${subject} as ${label ?? "withdrawn"}`));
    const close = showDialog(title, hint(subject), evidence,
      h("div", { class: "choices" }, classButtons(model, keysOf(model), {}, done)),
      otherClass(model, done),
      h("div", { class: "actions" }, keyed("W", "Withdraw", () => done(null)), keyed("Escape", "Cancel", () => close())));
  }

  function exampleRow(row) {
    const seen = { ...row };
    const { source, timestamp, features, predicted, doubt, label, pinned } = seen;
    const subject = `${sourceName(source)} at ${moment(timestamp)}`;
    const opinion = doubt !== null && [
      h("span", {}, predicted === label ? "agrees" : ["says ", h("bdi", {}, predicted)]),
      h("small", { class: "doubt" }, meter(doubt, doubt > 0.5 ? "var(--bad)" : "var(--faint)"), `${percent(doubt)} doubt`),
    ];
    const pin = button("Pin", () => change("pins", seen, { pinned: !pinned }, `${subject} as ${pinned ? "not pinned" : "pinned"}`),
      { "aria-pressed": String(pinned), title: "A pinned example is never forgotten", disabled: label === null });
    const open = () => correct("Correct this label", subject, [waveforms(features), allValues(model, features, named(features).length <= 12)],
      // A pin was given for the old class, so it goes with that.
      (name, what) => change("labels", seen, { label: name, pinned: pinned && name === label }, what));
    const values = named(features).slice(0, VALUES_SHOWN).map(([name, each]) => `${name} ${value(each)}`);
    return h("tr", {}, labelOf(seen), h("td", {}, opinion),
      h("td", { class: "long" }, h("bdi", { title: seen.id }, sourceName(source)), `, ${moment(timestamp)}`, h("small", {}, values.join(" · "))),
      h("td", {}, h("bdi", {}, seen.labelled_by ?? "unsigned"), h("small", {}, minute(seen.labelled_at))),
      h("td", { class: "buttons" }, mayWrite() ? [pin, button("Correct", open)] : pinned && "pinned"));
  }

  function rangeRow(row) {
    const seen = { ...row };
    const { source, from, to } = seen;
    const subject = `${sourceName(source)}, ${span(from, to)}`;
    const open = () => correct("Correct this range", subject, null,
      (label, what) => change("ranges", seen, { label, source, from, to }, what));
    return h("tr", {}, labelOf(seen), h("td", { class: "long" }, subject), h("td", {}, h("bdi", {}, seen.labelled_by ?? "unsigned")),
      h("td", { class: "buttons" }, mayWrite() && button("Correct", open)));
  }

  const again = () => load();
  fill(root, h("section", { class: "card" },
    filterBar(searchFilter(again, "classes, sources, people and times"), periodFilter(again),
      choiceFilter("order", "Order", [["doubt", "Most doubted first"], ["newest", "Newest first"]], again),
      flagFilter("pinned", "Pinned only", again)),
    examples), ranges, h("section", { class: "card floating" }, outcome.node));
  load();
  return (fresh) => (model = fresh);
}
