// Why models cannot raise events.

import { code, h, redraw } from "../base/dom.js";

export const isOff = ({ blind }) => blind.some(({ cause }) => cause === "off");

export function blindness(models) {
  const names = (some) => some.map(({ name }, at) => [at > 0 && ", ", h("bdi", {}, name)]);
  const off = models.filter(isOff);
  return [
    models.flatMap((model) => model.blind.filter(({ cause }) => cause !== "off").map(({ text }) =>
      h("p", { class: "blind", role: "alert" }, h("strong", {}, names([model]), " cannot raise every event: "), `${text}.`))),
    off.length > 0 && h("p", { class: "blind off" }, h("strong", {}, "Events are off for ", names(off), ". "),
      "Turn on ", code("--detect"), ", which needs no labels; or name the healthy class with ",
      code("--normal CLASS"), ", and label some readings as that."),
  ];
}

export const showBlindness = (node, models) => redraw(node, models.map(({ name, blind }) => [name, blind]), () => blindness(models));
