// The address holds the page and its filters, so a reload or a link shows the same.

import { h } from "./dom.js";

export const asked = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Without the empty ones. An empty `source` is kept on its own page, since it is a name. */
export const filled = (fields) => Object.fromEntries(Object.entries(fields)
  .filter(([name, each]) => each || (each === "" && name === "source" && fields.page === "source")));

export const address = (fields) => `#${new URLSearchParams(filled(fields))}`;

/** Changes the address of the page on show, and adds no step for Back. */
export const amend = (fields) => history.replaceState(null, "", address({ ...asked(), ...fields }));

export const link = (fields, ...text) => h("a", { href: address(fields) }, text);

export const eventLink = ({ model, id }, ...text) => link({ page: "event", model, id }, text);

export const problemLink = ({ model, id }, ...text) => link({ page: "problem", model, id }, text);

export const sourceLink = (model, source, ...text) => link({ page: "source", model, source }, text);
