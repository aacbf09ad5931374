// Choosing a time: so long until now, or a date or a range, which then stays fixed in the address.

import { amend, asked } from "../base/address.js";
import { form, showDialog } from "../base/dialog.js";
import { fill, h, hint } from "../base/dom.js";
import { clock, day, span, zoneName } from "../base/format.js";
import { keyed } from "../base/keys.js";

export const RECENT = [["1h", "Last hour"], ["1d", "Last day"], ["7d", "Last week"], ["30d", "Last 30 days"]];
const ASK = "ask";

/** `done` hears of the two ends, as dates. */
function askPeriod(ends, done) {
  const [[fromDay, fromTime], [toDay, toTime]] = ["From", "To"].map((end, at) => [
    h("input", { type: "date", "aria-label": `${end} date`, value: ends && day(ends[at]), required: !at, autofocus: !at }),
    h("input", { type: "time", "aria-label": `${end} time`, value: ends && clock(ends[at], true) }),
  ]);
  const fault = h("p", { class: "fault", role: "alert" });
  function submitted() {
    const [from, to] = [`${fromDay.value}T${fromTime.value || "00:00"}`, `${toDay.value || fromDay.value}T${toTime.value || "00:00"}`].map((text) => new Date(text));
    if (!toTime.value) to.setDate(to.getDate() + 1);
    if (!(from < to)) return fill(fault, "It must end after it begins.");
    close();
    done(from, to);
  }
  const close = showDialog("A date, or a range", hint(`A date alone is that whole day. Times are in ${zoneName}.`),
    form(submitted, [["From", fromDay, fromTime], ["To", toDay, toTime]].map(([end, ...inputs]) => h("fieldset", {}, h("legend", {}, end), inputs)), fault,
      h("div", { class: "actions" }, h("button", { class: "primary" }, "Show"), keyed("Escape", "Cancel", () => close()))));
}

/**
 * A menu of `options`, which are [value, text] pairs, and of any range. `now` gives the value in force, or the two ends
 * of a range. `choose` hears of a value, and `fix` of two dates. The menu's `show` brings it up to date.
 */
export function periodMenu(options, now, choose, fix) {
  const menu = h("select", { "aria-label": "Time", onchange });
  function onchange() {
    const picked = menu.value;
    if (picked === ASK) askPeriod(Array.isArray(now()) && now(), (...ends) => (fix(...ends), show()));
    else choose(picked);
    show();
  }
  function show() {
    const isRange = Array.isArray(now());
    const [own, text] = isRange ? ["fixed", span(...now(), true)] : [now(), now()];
    const all = [...options, ...(options.some(([each]) => each === own) ? [] : [[own, text]]), [ASK, "A date or range…"]];
    fill(menu, all.map(([each, words]) => h("option", { value: each, selected: each === own }, words)));
  }
  show();
  return Object.assign(menu, { show });
}

/** For a list, whose address has `since` and `until`. */
export function periodFilter(changed, options = [["", "Any time"], ...RECENT]) {
  function now() {
    const { since = "", until } = asked();
    return [since, until].every((each) => Date.parse(each) > 0) ? [since, until] : since;
  }
  const set = (since, until) => (amend({ since, until, offset: null }), changed());
  return periodMenu(options, now, (since) => set(since, null), (from, to) => set(from.toISOString(), to.toISOString()));
}
