// Choosing a time range of a trend, by dragging or with two sliders.

import { h } from "./dom.js";
import { clock, colour, sourceName, span } from "./format.js";
import { trendChart } from "./trend.js";

/** `changed` hears of each new choice. */
export function rangePicker(trend, changed, options = {}) {
  const times = trend.timestamps;
  const chart = trendChart(trend, { ...options, choose });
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
    picker.ends = points?.map((point) => times[point]) ?? null;
    picker.sliders.hidden = !points;
    chart.select(points);
    points?.forEach((point, at) => Object.assign(sliders[at].control, { value: point, ariaValueText: clock(times[point]) }));
    changed();
  }
  return picker;
}

export const rangeMark = (model) => ({ from, to, label }) => ({ from, to, text: label, colour: colour(model, label) });
