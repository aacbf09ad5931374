// Every source as a small square, in the order of their names.

import { fill, h, hint } from "./dom.js";
import { plural, sourceName } from "./format.js";

const [LARGEST, SMALLEST, HEIGHT] = [26, 3, 300]; // pixels
const LEGEND = "One square for each source, by name. Choose one to open it.";

/** `sourceAt` fetches the source at a place in that order, since the names are too many to send. */
export function fleetMap(signal, sourceAt, open) {
  const [canvas, caption] = [h("canvas", { role: "img" }), hint(LEGEND)];
  const node = h("div", { class: "fleet" }, canvas, caption);
  let [letters, side, across, pause] = ["", LARGEST, 1, null];

  function draw() {
    const [width, scale, style] = [node.clientWidth, devicePixelRatio, getComputedStyle(node)];
    if (!width) return;
    side = Math.max(SMALLEST, Math.min(LARGEST, Math.floor(Math.sqrt(width * HEIGHT / letters.length))));
    across = Math.floor(width / side);
    Object.assign(canvas, { width: width * scale, height: Math.ceil(letters.length / across) * side * scale });
    const [pen, filled] = [canvas.getContext("2d"), side - Math.ceil(side / 9)];
    const colours = new Map([...new Set(letters)].map((letter) => [letter, style.getPropertyValue(`--state-${letter}`)]));
    pen.scale(scale, scale);
    [...letters].forEach((letter, at) => {
      pen.fillStyle = colours.get(letter);
      pen.fillRect((at % across) * side, Math.floor(at / across) * side, filled, filled);
    });
  }

  function pointed({ offsetX, offsetY }) {
    const place = Math.floor(offsetY / side) * across + Math.min(Math.floor(offsetX / side), across - 1);
    return place < letters.length ? sourceAt(place).catch(() => null) : null;
  }
  canvas.addEventListener("click", async (event) => {
    const source = await pointed(event);
    if (source) open(source);
  });
  canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    clearTimeout(pause);
    pause = setTimeout(async () => {
      const source = await pointed({ offsetX, offsetY });
      fill(caption, source ? [h("bdi", {}, sourceName(source.name)), `: ${source.state}`] : LEGEND);
    }, 150);
  });
  canvas.addEventListener("pointerleave", () => (clearTimeout(pause), fill(caption, LEGEND)));
  for (const each of [window, matchMedia("(prefers-color-scheme: dark)")]) {
    each.addEventListener(each === window ? "resize" : "change", draw, { signal });
  }

  return {
    node,
    show(fresh) {
      node.hidden = !fresh;
      if (fresh === letters) return;
      letters = fresh;
      canvas.ariaLabel = `A map of ${plural(letters.length, "source")}, which the list below repeats`;
      draw();
    },
  };
}
