// The classes as buttons, and a field for any other.

import { button, h } from "../base/dom.js";
import { chip, colour, percent } from "../base/format.js";
import { keyed } from "../base/keys.js";
import { store, stored } from "../base/storage.js";
import { meter } from "../charts/sketches.js";

const KEYS = [..."1234567890"];
const OTHERS_SHOWN = 3; // of the classes that have no key, the likeliest

/**
 * Each key's class. A class named by a digit has that key. Those `held` keep theirs, even once they are gone, unless a new
 * class has no other to take.
 */
export function keysFor(classes, held = []) {
  const keys = new Map(held);
  const keyless = () => classes.filter((name) => ![...keys.values()].includes(name));
  for (const name of keyless()) if (KEYS.includes(name) && !keys.has(name)) keys.set(name, name);
  for (const name of keyless()) {
    const free = KEYS.find((key) => !keys.has(key)) ?? KEYS.find((key) => !classes.includes(keys.get(key)));
    if (free) keys.set(free, name);
  }
  return [...keys];
}

/** The [key, class] pairs to show, in order. The browser remembers them, so a key means the same from day to day. */
export function keysOf({ name: model, classes }, probabilities = {}) {
  const place = `${location.pathname} keys of ${model}`;
  const [keys, chances] = [keysFor(classes, stored(place) ?? []), new Map(Object.entries(probabilities))];
  store(place, keys);
  const order = ([key, name]) => (key === "0" && name !== "0" ? KEYS.length : +key);
  const others = classes.filter((name) => chances.has(name) && !keys.some(([, each]) => each === name)).sort((a, b) => chances.get(b) - chances.get(a));
  return [...keys.filter(([, name]) => classes.includes(name)).sort((a, b) => order(a) - order(b)), ...others.slice(0, OTHERS_SHOWN).map((name) => [null, name])];
}

export function classButtons(model, keys, probabilities, choose) {
  const chances = new Map(Object.entries(probabilities));
  return keys.map(([key, name]) => {
    const chance = chances.get(name);
    const odds = chance !== undefined &&
      [h("span", { class: "chance" }, percent(chance)), meter(chance, colour(model, name))];
    const parts = [[chip(model, name), odds], () => choose(name), { class: "choice" }];
    return key ? keyed(key, ...parts) : button(...parts);
  });
}

export function otherClass(model, choose) {
  const list = `classes-${Math.random()}`;
  const input = h("input", { list, maxlength: 256, required: true, autocomplete: "off", pattern: ".*\\S.*", "data-takes-text": true });
  function submit(event) {
    event.preventDefault();
    choose(input.value.trim());
  }
  return h("form", { class: "other", onsubmit: submit },
    h("label", {}, model.classes_declared ? "A declared class" : "A class, new or known", input),
    h("datalist", { id: list }, model.classes.map((name) => h("option", { value: name }))),
    h("button", { class: "primary" }, "Save"));
}
