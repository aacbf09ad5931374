// Choosing a time range of a chart, by dragging or with two sliders. Its ends are always at readings.

import { h } from "../base/dom.js";
import { colour, moment, sourceName, span } from "../base/format.js";
import { timesOf, trendChart } from "./trend.js";

/** To the microsecond, as the API gives times. */
function exactTime(time) {
  const micro = Math.round(1000 * time);
  return new Date(Math.floor(micro / 1000)).toISOString().replace("Z", `${String(micro % 1000).padStart(3, "0")}Z`);
}

/** `changed` hears of each new choice. `options.texts` are the times as the API gave them, if it gave texts. */
export function rangePicker(lanes, changed, { texts = [], ...options } = {}) {
  const times = timesOf(lanes);
  const textOf = (time) => texts.find((each) => Math.abs(Date.parse(each) - time) < 0.5) ?? exactTime(time);
  const nearest = (time) => times.reduce((best, each, at) => (Math.abs(each - time) < Math.abs(times[best] - time) ? at : best), 0);
  const chart = trendChart(lanes, { ...options, choose: (ends) => nearest(ends[0]) < nearest(ends[1]) && choose(ends.map(nearest)) });
  const sliders = ["From", "To"].map((name) => {
    const oninput = () => choose(sliders.map(({ control }) => +control.value).sort((a, b) => a - b));
    return h("label", {}, name, h("input", { type: "range", max: times.length - 1, oninput }));
  });
  const picker = {
    chart,
    sliders: h("div", { class: "sliders", hidden: true }, sliders),
    ends: null,
    clear: () => choose(null),
    start() {
      choose([Math.floor((times.length - 1) / 2), times.length - 1]);
      chart.node.querySelector(".lane").scrollIntoView({ block: "nearest" });
      sliders[0].control.focus();
    },
    /** What `save` takes. `known` are the source's ranges on show, one of which it may replace. */
    edit(model, source, label, known) {
      const [from, to] = picker.ends;
      const same = known.find((each) => each.from === from && each.to === to);
      const message = { model, source, from, to, label, id: same?.id, if_version: same?.version ?? "none" };
      return ["ranges", message, `${sourceName(source)}, ${span(from, to)}, as ${label}`];
    },
  };

  function choose(points) {
    picker.ends = points?.map((point) => textOf(times[point])) ?? null;
    picker.sliders.hidden = !points;
    chart.select(points?.map((point) => times[point]));
    points?.forEach((point, at) => Object.assign(sliders[at].control, { value: point, ariaValueText: moment(times[point]) }));
    changed();
  }
  return picker;
}

export const rangeMark = (model) => ({ from, to, label }) => ({ from, to, text: label, colour: colour(model, label) });
