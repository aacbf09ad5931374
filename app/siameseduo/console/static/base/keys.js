// Shortcuts. A letter acts only if it stands alone: two in a row are text, and go to the page's field for a name.

import { button, fill, h } from "./dom.js";
import { isUnseen } from "./settling.js";

const ALONE_MS = 500; // less than a page takes to settle, so a letter never acts on a page that changed meanwhile
const TYPING_MS = 1500; // a pause that ends a run of text
let [typedAt, clearing] = [-Infinity, null];
let waiting = null; // a letter that may yet turn out to begin a word
let isUnread = false; // whether a field has text that was typed before it opened

export const keyed = (key, text, action, attributes = {}) =>
  button([h("kbd", { "aria-hidden": "true" }, key === "Escape" ? "Esc" : key), text], action,
    { "aria-keyshortcuts": key, "data-key": key, ...attributes });

/** A click on the page goes to no field, and so ends any typing. */
export function endTyping() {
  [typedAt, isUnread] = [-Infinity, false];
  stopWaiting();
}

export function pressShortcut(event) {
  const { key = "", target, timeStamp: now } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "Escape") {
    endTyping();
    return press(event, buttonFor(key));
  }
  if (target.matches?.("input:not([type=range], [type=checkbox]), dialog select")) return typeInField(event);
  const isText = key.length === 1;
  if (waiting && (isText || key === "Enter")) {
    event.preventDefault();
    return event.repeat || takeText(event, stopWaiting() + (isText ? key : ""));
  }
  const isTyping = now - typedAt < TYPING_MS;
  if (key === "Enter" || key === " ") {
    if (isTyping) typedAt = now;
    if (target.matches?.("button") && (isTyping || isUnseen() || event.repeat)) ignore(event, "the page had just changed");
    else if (isTyping) event.preventDefault();
    return;
  }
  if (isText && target.id === "model") event.preventDefault(); // it would choose by first letter
  if (!isText || !document.getElementById("keys").checked) return;
  const [pressed, isLetter] = [buttonFor(key), /\p{L}/u.test(key)];
  if (isTyping || isTooEarly(pressed)) {
    if (isTyping || isLetter) typedAt = now;
    ignore(event, isTyping ? "this looks like typing, and no field is open" : "the page had just changed");
  } else if (!isLetter) {
    press(event, pressed);
  } else if (pressed) {
    wait(event, pressed);
  } else {
    takeText(event, key);
  }
}

function shown(selector) {
  const scope = document.querySelector("dialog[open]") ?? document;
  return [...scope.querySelectorAll(selector)].filter((each) => !each.closest("[hidden], .viewer .writes"));
}

const buttonFor = (key) => shown("[aria-keyshortcuts]")
  .find((each) => each.getAttribute("aria-keyshortcuts").toLowerCase() === key.toLowerCase());

const isTooEarly = (pressed) => isUnseen() && !pressed?.matches(".undo");

function press(event, pressed) {
  if (!pressed) return;
  event.preventDefault();
  if (!event.repeat) pressed.click();
}

function wait(event, pressed) {
  event.preventDefault();
  if (event.repeat) return;
  const timer = setTimeout(() => {
    stopWaiting();
    if (isTooEarly(pressed)) ignore(event, "the page had just changed");
    else buttonFor(event.key)?.click();
  }, ALONE_MS);
  pressed.classList.add("armed");
  waiting = { key: event.key, pressed, timer };
}

/** Gives the letter that was waiting. */
function stopWaiting() {
  const { key, pressed, timer } = waiting ?? {};
  clearTimeout(timer);
  pressed?.classList.remove("armed");
  waiting = null;
  return key;
}

/** What has `data-takes-text` is the field for a name, or the button that opens it. */
function takeText(event, text) {
  typedAt = event.timeStamp;
  const [taker] = isUnseen() ? [] : shown("[data-takes-text]");
  if (!taker) return ignore(event, "this looks like typing, and no field is open");
  event.preventDefault();
  if (taker.matches("button")) taker.click();
  else taker.focus();
  if (document.activeElement.matches("input")) [document.activeElement.value, isUnread] = [text, true];
}

/** Text that found its field by itself may not be what was meant, so a new name needs a moment's look. */
function typeInField(event) {
  const { key, target, timeStamp: now } = event;
  const isKnown = [...(target.list?.options ?? [])].some((each) => each.value.toLowerCase() === target.value.trim().toLowerCase());
  if (key === "Enter" && isUnread && !isKnown && now - typedAt < TYPING_MS) ignore(event, "check the name, then press Enter again");
  if (key === "Enter" || key === "Tab") endTyping();
  else typedAt = now;
}

function ignore(event, why) {
  event.preventDefault();
  const note = fill(document.getElementById("ignored"), `Key ignored: ${why}.`);
  clearTimeout(clearing);
  clearing = setTimeout(() => fill(note), 2 * TYPING_MS);
}
