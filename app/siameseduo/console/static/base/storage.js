// What the browser remembers for the person who uses it.

export const stored = (name) => JSON.parse(localStorage.getItem(`siameseduo ${name}`));

export const store = (name, kept) => localStorage.setItem(`siameseduo ${name}`, JSON.stringify(kept));
