// Who is at the console, and what they may do. The name is kept in the browser, unless the deployment knows it.

import { get } from "../base/api.js";
import { field, form, showDialog } from "../base/dialog.js";
import { button, fill, h, hint } from "../base/dom.js";
import { keyed } from "../base/keys.js";
import { store, stored } from "../base/storage.js";

let me = null;

export const person = () => me?.name || stored("person")?.trim() || undefined;

export const mayWrite = () => Boolean(me) && me.role !== "viewer";

export async function learnWhoThisIs() {
  if (me) return;
  me = await get("me");
  document.body.classList.toggle("viewer", !mayWrite());
  showSignature();
}

/** Whether there is a name to sign with. The first change asks for one. */
export const isSigned = async () => Boolean(person()) || askName();

// In a dialog, so that no later key can go into the name.
function askName() {
  return new Promise((resolve) => {
    const input = h("input", { maxlength: 80, autocomplete: "name", value: person(), autofocus: true, required: true, pattern: ".*\\S.*" });
    const close = showDialog("Who are you?", hint("Your name goes with each change, so that others know whom to ask."),
      form(() => (store("person", input.value.trim()), showSignature(), close()), field("Your name", input),
        h("div", { class: "actions" }, h("button", { class: "primary" }, "Save"), keyed("Escape", "Cancel", () => close()))));
    input.closest("dialog").addEventListener("close", () => resolve(Boolean(person())));
  });
}

async function signOut() {
  store("person", null);
  if (me.signed_in !== "token") return showSignature();
  // The browser keeps the token until it is given another password that works.
  const request = new XMLHttpRequest();
  request.open("GET", new URL("sign-out", location.origin + location.pathname), true, "signed-out", "signed-out");
  await new Promise((resolve) => ((request.onloadend = resolve), request.send()));
  if (request.status === 200) return dispatchEvent(new Event("signed out"));
  const close = showDialog("You are still signed in", hint("The worker did not answer. Try again, or close the browser."),
    keyed("Escape", "Close", () => close()));
}

function showSignature() {
  const name = h("bdi", {}, person());
  fill(document.getElementById("person"),
    me.name ? h("span", {}, "Signed in as ", name, `, ${me.role}`)
      : button(person() ? ["Signed as ", name] : "Sign your work", askName),
    (me.signed_in === "token" || (!me.signed_in && person())) && button("Sign out", signOut));
  fill(document.getElementById("role"), !mayWrite() && h("p", { class: "banner" }, "You are a viewer: you can read everything, and change nothing."));
}

export function showFooter() {
  const keys = document.getElementById("keys");
  keys.checked = stored("keys") ?? true;
  keys.addEventListener("input", () => store("keys", keys.checked));
}
