// Dialogs, and the forms in them.

import { h } from "./dom.js";
import { keyed } from "./keys.js";
import { settle } from "./settling.js";

/** Gives the function that closes it. */
export function showDialog(title, ...content) {
  const dialog = h("dialog", { "aria-labelledby": "asking", onclose: () => dialog.remove() },
    h("h2", { id: "asking", tabindex: -1 }, title), content);
  document.getElementById("page").append(dialog);
  dialog.showModal();
  (dialog.querySelector("[autofocus]") ?? dialog.firstChild).focus();
  settle();
  return () => (dialog.close(), settle());
}

/** Asks before `action` is done. */
export function askFirst(title, content, text, action) {
  const close = showDialog(title, content, h("div", { class: "actions" },
    keyed("Y", text, () => (close(), action()), { class: "primary" }), keyed("Escape", "Cancel", () => close())));
}

/** `submitted` hears of the button that sent it. */
export const form = (submitted, ...content) =>
  h("form", { class: "fields", onsubmit: (sent) => (sent.preventDefault(), submitted(sent.submitter)) }, content);

export const field = (text, ...controls) => h("label", {}, text, controls);
