// The head of the first page: what is open, and how much of the fleet can be seen. It is all clear only if all can.

import { asked, link } from "../base/address.js";
import { h, hint } from "../base/dom.js";
import { ago, count, minute, plural } from "../base/format.js";

const BEHIND = 10_000; // readings; fewer are the usual lag behind the workers' commits

/** Why an empty list of problems may not mean that all is well. */
function doubts({ states, warm_at: warmAt }, traffic, models, unready) {
  const sources = (state) => `${plural(states[state], "source")} ${states[state] === 1 ? "is" : "are"}`;
  const off = models.filter((each) => each.blind.length);
  return [
    !Object.values(states).some(Boolean) && "No source is being watched.",
    states["warming up"] > 0 && `${sources("warming up")} warming up, and can raise no anomaly ${warmAt ? `until ${minute(warmAt)}` : "yet"}.`,
    states.silent > 0 && `${sources("silent")} silent.`,
    states.muted > 0 && `${sources("muted")} muted.`,
    states.unchecked > 0 && `${sources("unchecked")} checked by no worker.`,
    off.length > 0 && `${plural(off.length, "model")} cannot raise every event.`,
    unready.length > 0 && "This worker is not ready.",
    traffic?.error && `It is not known whether messages are being refused: ${traffic.error}.`,
    refused(traffic) > 0 && [`${plural(refused(traffic), "message")} ${refused(traffic) === 1 ? "was" : "were"} refused`,
      traffic.last_refused_at && [", the last ", ago(traffic.last_refused_at)], "."],
    traffic?.lag?.readings >= BEHIND && `${plural(traffic.lag.readings, "reading")} have yet to be checked.`,
  ].filter(Boolean);
}

const refused = (traffic) => (traffic?.counted ?? 0) + (traffic?.uncounted ?? 0);

/** `traffic` is null until Kafka has answered. */
export function coverageCard(coverage, traffic, models, unready) {
  if (coverage.error) {
    return h("section", { class: "card verdict doubtful" }, h("div", {}, h("h2", {}, "It is not known what is open"), hint(`The cause: ${coverage.error}.`)));
  }
  const { states, open_problems: open, unacknowledged, open_notices: notices } = coverage;
  const [reasons, { model }] = [doubts(coverage, traffic, models, unready), asked()];
  const [mood, title] = open ? [unacknowledged ? "alarmed" : "doubtful", plural(open, "open problem")]
    : reasons.length ? ["doubtful", "No problem is open, but not all can be seen"]
      : traffic ? ["clear", "All clear"] : ["", "No problem is open"];
  const figure = (number, text, to, isBad) =>
    h("li", { class: isBad && number ? "raised" : null }, link(to, h("strong", {}, number === null ? "…" : count(number)), " ", h("span", {}, text)));
  const fleet = (state) => figure(states[state], state, { page: "sources", model, state }, true);
  return h("section", { class: `card verdict ${mood}` },
    h("div", {}, h("h2", {}, title),
      hint(open > 0 && (unacknowledged ? `${count(unacknowledged)} unacknowledged. ` : "All are in hand. "),
        notices > 0 && [link({ page: "events", model, severity: "notice" }, plural(notices, "notice")), ` ${notices === 1 ? "pages" : "page"} nobody.`])),
    h("ul", { class: "figures", "aria-label": "What is watched" },
      figure(states.healthy + states.notice + states["in an event"], "watched", { page: "sources", model }),
      ["warming up", "silent", "muted", ...(states.unchecked ? ["unchecked"] : [])].map(fleet),
      figure(traffic && !traffic.error ? refused(traffic) : null, "refused", { page: "model", model }, true)),
    reasons.length > 0 && h("p", { class: "doubts" }, reasons.map((each) => [each, " "])));
}
