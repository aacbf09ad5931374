// Who signs, and whether single keys act. Both are kept in the browser, unless the deployment knows who.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { keyed, showDialog } from "./input.js";

const stored = (name) => JSON.parse(localStorage.getItem(`siameseduo ${name}`));
const store = (name, value) => localStorage.setItem(`siameseduo ${name}`, JSON.stringify(value));

let known = null;

export const person = () => known || stored("person")?.trim() || undefined;

export function showPreferences() {
  const [sign, keys] = ["person", "keys"].map((id) => document.getElementById(id));
  const draw = () => fill(sign, person() ? ["Signed as ", h("bdi", {}, person())] : "Sign your work");
  // In a dialog, so that no later key can go into the name.
  sign.addEventListener("click", () => {
    const input = h("input", { maxlength: 80, autocomplete: "name", value: person(), autofocus: true });
    const onsubmit = (event) => (event.preventDefault(), store("person", input.value), draw(), close());
    const close = showDialog("Who are you?",
      h("form", { class: "other", onsubmit }, h("label", {}, "Your name", input), h("button", { class: "primary" }, "Save")),
      keyed("Escape", "Cancel", () => close()));
  });
  keys.checked = stored("keys") ?? true;
  keys.addEventListener("input", () => store("keys", keys.checked));
  draw();
  get("me").then(({ name, role }) => {
    if (!name) return;
    known = name;
    sign.replaceWith(h("span", {}, "Signed in as ", h("bdi", {}, name), `, ${role}`));
    if (role === "viewer") fill(document.getElementById("role"), h("p", { class: "banner warn" }, "You are a viewer, so nothing that you change is saved."));
  }, () => {});
}
