// Keys and taps count only for what the person has had time to see.

const SETTLE_MS = 600; // longer than a double click
let settling = null;

/** Call when buttons move or come to mean something else. Until then they take nothing. */
export function settle() {
  document.body.classList.add("settling");
  clearTimeout(settling);
  settling = setTimeout(() => document.body.classList.remove("settling"), SETTLE_MS);
}

export const isUnseen = () => Boolean(document.querySelector(".settling, .busy"));
