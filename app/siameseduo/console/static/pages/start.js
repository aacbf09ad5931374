// What is shown where there is no model to show.

import { button, code, fill, h, hint, notice, redraw } from "../base/dom.js";
import { plural } from "../base/format.js";
import { trafficCards } from "../parts/traffic.js";

export function startPage(root, { input, models, starting }, name, signal) {
  root.className = "page start";
  const advice = h("section", { class: "card wide" });
  if (starting) {
    fill(root, fill(advice, notice("This worker is starting", hint("It is reading what is open. Until then, nothing can be said of it."))));
    return;
  }
  fill(advice, models.length ? notice(["There is no model named ", h("bdi", {}, name)], hint("Choose another at the top.")) : notice("No model yet"));
  const explain = ({ readings }) => models.length || readings === undefined || redraw(advice, readings, () => whyNoModel(readings, code(input.join(", "))));
  fill(root, advice, trafficCards(signal, explain));
}

function whyNoModel(readings, topics) {
  const inspect = [code("siameseduo inspect"), " shows how your messages are read."];
  if (readings) {
    return notice("Readings have come, but no model yet",
      hint(topics, ` holds ${plural(readings, "message")}. Single values are first gathered into rows, which takes a slow topic a few of its steps.`),
      hint("Any that were refused are counted below. ", inspect));
  }
  return notice("No readings yet",
    hint("A model appears with its first reading. This worker reads ", topics, "."),
    hint("Send it one like this, or name your own topic in the setting ", code("input.topics"), ":"),
    h("pre", {}, '{"source": "pump-7", "temp": 71.5, "rpm": 1200}'),
    hint("Already sending? ", inspect));
}

export const signedOutPage = () => h("main", {}, h("h1", { class: "unseen" }, "Signed out"), h("section", { class: "card" },
  notice("You are signed out", button("Sign in", () => location.replace(location.origin + location.pathname), { class: "primary" }))));
