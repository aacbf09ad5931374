// The classes as buttons, and a field for any other.

import { meter } from "./charts.js";
import { button, h } from "./dom.js";
import { chip, colour, percent } from "./format.js";

const KEYED = 9;

export const keyed = (key, text, action, attributes = {}) =>
  button([h("kbd", { "aria-hidden": "true" }, key === "Escape" ? "Esc" : key), text], action,
    { "aria-keyshortcuts": key, ...attributes });

/** A class keeps its key, unless there are more classes than keys: then the likeliest get them. */
export function offered(classes, probabilities) {
  const chances = new Map(Object.entries(probabilities));
  const likeliest = (a, b) => (chances.get(b) ?? 0) - (chances.get(a) ?? 0);
  return classes.length > KEYED ? classes.toSorted(likeliest).slice(0, KEYED) : classes;
}

export function classButtons(model, names, probabilities, choose) {
  const chances = new Map(Object.entries(probabilities));
  return names.map((name, at) => {
    const chance = chances.get(name);
    const odds = chance !== undefined &&
      [h("span", { class: "chance" }, percent(chance)), meter(chance, colour(model, name))];
    return keyed(String(at + 1), [chip(model, name), odds], () => choose(name), { class: "choice" });
  });
}

export function otherClass(model, choose) {
  const list = `classes-${Math.random()}`;
  const input = h("input", { list, maxlength: 256, required: true, autocomplete: "off", pattern: ".*\\S.*" });
  function submit(event) {
    event.preventDefault();
    choose(input.value.trim());
  }
  return h("form", { class: "other", onsubmit: submit },
    h("label", {}, model.classes_declared ? "A declared class" : "A class, new or known", input),
    h("datalist", { id: list }, model.classes.map((name) => h("option", { value: name }))),
    h("button", { class: "primary" }, "Save"));
}

/** Presses the button within `root` that has this key. */
export function pressShortcut(root, event) {
  const typing = event.target.matches?.("input:not([type=range], [type=checkbox]), select");
  const isOn = document.getElementById("keys").checked && !typing;
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (!isOn && event.key !== "Escape") return;
  const target = [...root.querySelectorAll("[aria-keyshortcuts]")]
    .find((each) => each.ariaKeyShortcuts.toLowerCase() === event.key.toLowerCase());
  if (!target || target.closest("[hidden]")) return;
  event.preventDefault();
  target.click();
}
