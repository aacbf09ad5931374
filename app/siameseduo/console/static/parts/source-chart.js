// A source's chart, with the controls that move it through time. With no end in the address, it follows live data.

import { amend, asked, filled } from "../base/address.js";
import { get } from "../base/api.js";
import { button, code, fill, h, hint, latest, notice } from "../base/dom.js";
import { plural, span } from "../base/format.js";
import { rangePicker } from "../charts/range.js";
import { chartKey, timesOf } from "../charts/trend.js";
import { flagFilter } from "./filters.js";
import { periodMenu } from "./period.js";

const HOUR = 3_600_000;
const LENGTHS = [["1", "Last hour"], ["6", "Last 6 hours"], ["24", "Last day"], ["168", "Last week"], ["720", "Last 30 days"], ["2160", "Last 90 days"], ["8760", "Last year"]];
const FOLLOWED_HOURS = 168; // a longer chart has only means, to which one reading adds nothing
const FOLLOW_MS = 8000;
const MOST_POINTS = 2000; // in a line that has been added to, before it is read afresh and so thinned

/** `hears` has `chose`, for each change in the chosen range; `drawn`, for each new drawing; and `moved`, for each new span. */
export function sourceChart(model, source, signal, hears) {
  const [body, isLive] = [h("div"), () => !asked().to];
  const hours = () => asked().hours ?? "6";
  const fetchChart = (fields) => get("chart", { model, source, ...filled(fields) });
  let [shown, isExtending, followed, readAt] = [null, false, null, Date.now()];
  const isPresent = () => Math.abs(Date.now() - Date.parse(shown.to)) < hours() * HOUR / 2;

  const read = latest(() => {
    shown = null;
    body.classList.add("reading");
    menu.show();
    live.ariaPressed = String(isLive());
    return fetchChart({ hours: hours(), to: asked().to, signal: asked().signal, signals: asked().signals });
  }, (reply) => ((shown = reply), draw(), hears.moved()));

  function draw() {
    const { error, from, to, sampled } = shown;
    const lanes = (shown.lanes ?? []).map((lane) => ({ ...lane, lines: lane.lines.filter(({ kind }) => kind !== "peer" || asked().alone !== "true") }));
    body.classList.remove("reading");
    chart.picker = lanes.length ? rangePicker(lanes, hears.chose, { axis: [from, to].map(Date.parse), rows: ["Events", "Labels"] }) : null;
    const hasMeans = lanes.some(({ lines }) => lines.some(({ kind }) => kind === "means"));
    fill(body, error ? notice("The signals cannot be shown", hint(`The cause: ${error}.`), button("Try again", read)) : [
      chart.picker?.chart.node ?? whyEmpty(shown),
      h("ul", { class: "legend" }, chartKey(lanes), h("li", { class: "age" }, span(from, to, true))),
      (hasMeans || sampled) && hint(sampled && "The topic is large, so only stretches of it were read: a shorter time shows more. ",
        hasMeans && "Where readings are not drawn, the line has hourly means, and before the last two weeks each day's level."),
    ]);
    hears.chose();
    hears.drawn();
  }

  /** Fetches only what is new, since reading the whole span again would tax the broker. */
  async function extend() {
    const before = shown;
    const readingsOf = (lane) => lane?.lines.find(({ kind }) => kind === "readings")?.points ?? [];
    // The last row may have been half gathered, so it is read again, with the one before for its rates.
    const overlap = Math.max(...before.lanes.map((lane) => (readingsOf(lane).at(-3) ?? readingsOf(lane)[0])?.[0] ?? 0));
    if (!overlap || before.lanes.some((lane) => readingsOf(lane).length > MOST_POINTS)) return read();
    const end = Math.max(Date.parse(before.to), Date.parse(followed) + Math.min(90_000, hours() * HOUR / 10), isPresent() ? Date.now() : 0);
    const length = (end - 1000 * overlap + 1) / HOUR;
    if (length > hours()) return read();
    const signals = before.lanes.map((lane) => lane.signal).join("\n");
    const tail = await fetchChart({ hours: length, to: new Date(end).toISOString(), signals, readings_only: true });
    if (shown !== before || chart.picker?.ends || chart.picker?.chart.isDragged) return (followed = null);
    const start = Date.parse(tail.to) / 1000 - 3600 * hours();
    const lanes = before.lanes.map((lane) => joined(lane, tail.lanes.find((each) => each.signal === lane.signal), start));
    shown = { ...before, lanes: lanes.filter(({ lines }) => lines.some(({ kind }) => kind !== "peer")), from: new Date(1000 * start).toISOString(), to: tail.to };
    draw();
  }

  function go(fields) {
    amend(fields);
    read();
  }
  const move = (steps) => shown?.to && go({ to: new Date(Date.parse(shown.to) + steps * hours() * HOUR).toISOString() });
  const showRange = (from, to) => go({ hours: (to - from) / HOUR, to: to.toISOString() });
  const inForce = () => (Date.parse(asked().to) ? [Date.parse(asked().to) - Math.round(hours() * HOUR), asked().to] : hours());
  const menu = periodMenu(LENGTHS, inForce, (length) => go({ hours: length, to: null }), showRange);
  const live = button("Live", () => go({ to: isLive() ? shown?.to : null }), { class: "live", title: "Follow new readings" });

  const chart = {
    node: h("section", { class: "card" }, h("div", { class: "filters" }, menu, button("Earlier", () => move(-0.5)), button("Later", () => move(0.5)),
      live, flagFilter("alone", "Hide peers", () => shown && draw())), body),
    picker: null,
    read,
    showRange,
    drawn: () => shown?.lanes?.map((lane) => lane.signal) ?? [],
    /** As the API takes it. */
    span: () => filled({ hours: hours(), to: shown?.to ?? asked().to }),
    /** `last` is the time of the source's newest reading that the worker has listed, which lags by half a minute. */
    async follow(last) {
      const isStill = !shown?.lanes || !isLive() || hours() > FOLLOWED_HOURS || chart.picker?.ends || signal.aborted;
      if (isStill || isExtending || !last) return;
      const isBehind = last !== followed && !(Date.parse(last) <= timesOf(shown.lanes).at(-1));
      if (!isBehind && !(isPresent() && shown.lanes.length && Date.now() - readAt > FOLLOW_MS)) return;
      [followed, isExtending] = [last, true];
      await extend().catch(() => (followed = null));
      [isExtending, readAt] = [false, Date.now()];
    },
  };
  read();
  return chart;
}

/** A lane from `start` on, with the newer readings and band of `tail`. */
function joined(lane, tail, start) {
  const merged = (old, fresh) => [...old.filter(([time]) => time >= start - 3600 && !(time >= fresh[0]?.[0])), ...fresh];
  let fresh = tail?.lines.find(({ kind }) => kind === "readings")?.points ?? [];
  const words = lane.words && [...lane.words];
  // Each reading of Kafka numbers a state's words afresh.
  const numberOf = (word) => words.find(([, each]) => each === word)?.[0] ?? words[words.push([words.length, word]) - 1][0];
  if (words && tail?.words) fresh = fresh.map(([time, each]) => [time, numberOf(tail.words[each][1])]);
  const lines = lane.lines.map((each) => ({ ...each, points: merged(each.points, each.kind === "readings" ? fresh : []) }));
  return { ...lane, words, band: merged(lane.band, tail?.band ?? []), lines: lines.filter(({ points }) => points.length) };
}

function whyEmpty({ signals, matching, nearest }) {
  if (signals && !matching && !asked().signals) {
    return notice("No signal has that name", hint(nearest.length ? `Did you mean ${nearest.join(", or ")}?` : `Its ${plural(signals, "signal")} are listed by name.`));
  }
  return notice("No readings in this time", hint("They have expired from Kafka, or never came. ", code("siameseduo teach"), " takes ranges from a file."));
}
