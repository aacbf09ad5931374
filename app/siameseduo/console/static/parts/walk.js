// Previous and Next among problems, in the order that the list had. Acknowledging one must not move the rest.

import { address, filled, link } from "../base/address.js";
import { get } from "../base/api.js";
import { fill, h, hint } from "../base/dom.js";
import { count } from "../base/format.js";
import { keyed } from "../base/keys.js";

const MOST = 500;
let [list, problems] = [{}, null];

/** The list says with what filters it is on show. */
export const startWalk = (filters) => ([list, problems] = [filters, null]);

export const problemQuery = ({ model, search, since, until, severity, verdict }) =>
  filled({ model, search, since, until, severity, verdict, order: "attention", most_sources: 2 });

async function inOrder(id) {
  const has = () => problems?.some((each) => each.id === id);
  const fetchAll = async () => (problems = (await get("problems", { ...problemQuery(list), limit: MOST })).problems);
  if (!has()) await fetchAll();
  if (!has()) await (startWalk({}), fetchAll());
  return problems;
}

/** A step takes this page's place in the browser's history, so Back still leads to the list. */
export function walkBar(id) {
  const steps = h("div", { class: "steps" });
  function draw(all) {
    const at = all.findIndex((each) => each.id === id);
    const step = (key, text, to) => keyed(key, text, () =>
      location.replace(address({ page: "problem", model: to.model, id: to.id })), { disabled: at < 0 || !to });
    fill(steps, at >= 0 && hint(`${count(at + 1)} of ${count(all.length)}${all.length === MOST ? "+" : ""}`),
      step("[", "Previous", all[at - 1]), step("]", "Next", all[at + 1]));
  }
  draw([]);
  inOrder(id).then(draw, () => {}); // the frame says that the worker does not answer
  return h("div", { class: "walk wide" }, link({ ...list, page: "problems" }, "← All problems"), steps);
}
