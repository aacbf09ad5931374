// The classes as buttons, and a field for any other.

import { meter } from "./charts.js";
import { h } from "./dom.js";
import { chip, colour, percent } from "./format.js";
import { keyed } from "./input.js";

const KEYS = [..."1234567890"];

/**
 * Each key's class, in the order to show them. A class named by a digit has that key, and those
 * `held` keep theirs. If there are more classes than keys, the likeliest get them.
 */
export function keysFor(classes, probabilities = {}, held = []) {
  const [chances, keys] = [new Map(Object.entries(probabilities)), new Map(held)];
  const likeliest = (a, b) => (chances.get(b) ?? 0) - (chances.get(a) ?? 0);
  const keyless = (name) => ![...keys.values()].includes(name);
  const names = (classes.length > KEYS.length ? classes.toSorted(likeliest) : classes)
    .filter(keyless).slice(0, KEYS.length - keys.size);
  for (const name of names) if (KEYS.includes(name) && !keys.has(name)) keys.set(name, name);
  for (const name of names.filter(keyless)) keys.set(KEYS.find((key) => !keys.has(key)), name);
  const place = ([key, name]) => (key === "0" && name !== "0" ? KEYS.length : +key);
  return [...keys].sort((a, b) => place(a) - place(b));
}

export function classButtons(model, keys, probabilities, choose) {
  const chances = new Map(Object.entries(probabilities));
  return keys.map(([key, name]) => {
    const chance = chances.get(name);
    const odds = chance !== undefined &&
      [h("span", { class: "chance" }, percent(chance)), meter(chance, colour(model, name))];
    return keyed(key, [chip(model, name), odds], () => choose(name), { class: "choice" });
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
