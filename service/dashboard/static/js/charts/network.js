// The fetched nodes and their links. A node keeps its place from one update to the next.

import { svg } from "../dom.js";
import { near, relax } from "./forces.js";
import { chart, linear, path } from "./frame.js";

const MOST_LINKS = 3000;
const MARGIN = 10;

export function networkChart(tall, signal) {
  let bodies = new Map();
  let frame = null;
  signal.addEventListener("abort", () => cancelAnimationFrame(frame));

  const { element, plot } = chart(tall, ({ nodes, links }, width, height) => {
    const fit = (key, size) => {
      const values = nodes.map((body) => body[key]);
      return linear(Math.min(-4, ...values), Math.max(4, ...values), MARGIN, size - MARGIN);
    };
    const [x, y] = [fit("x", width), fit("y", height)];
    const circle = (body) => {
      const place = { cx: x(body.x), cy: y(body.y), r: Math.min(8, 2.6 + 0.6 * Math.sqrt(body.degree)) };
      return svg(
        `circle.node${body.target ? ".target" : body.target === null ? ".unlabelled" : ""}`,
        place,
        svg("title", body.title ?? body.node),
      );
    };
    const lines = links.map((ends) => path(ends.map((body) => [x(body.x), y(body.y)])));
    return [svg("path.links", { d: lines.join("") }), nodes.map(circle)];
  });

  function update(subgraph, description) {
    const nodes = subgraph.nodes.map((vertex) => ({ ...bodies.get(vertex.node), ...vertex, degree: 0 }));
    const stride = Math.ceil(subgraph.links.length / MOST_LINKS);
    const links = subgraph.links
      .filter((_, n) => n % stride === 0)
      .map((ends) => ends.map((end) => nodes[end]));
    for (const body of links.flat()) body.degree++;
    const fresh = nodes.filter((body) => body.x === undefined);
    for (const body of fresh) {
      const link = links.find((ends) => ends.includes(body) && ends.some((end) => bodies.has(end.node)));
      Object.assign(
        body,
        near(
          link?.find((end) => end !== body),
          nodes.indexOf(body),
        ),
      );
    }
    bodies = new Map(nodes.map((body) => [body.node, body]));

    let heat = fresh.length > nodes.length / 2 ? 4 : fresh.length && 0.6;
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const settle = () => {
      for (let step = 0; heat > 0.03 && (still || heat > 0.6 || step < 4); step++, heat *= 0.96) {
        relax(nodes, links, heat);
      }
      plot({ nodes, links }, description);
      if (heat > 0.03) frame = requestAnimationFrame(settle);
    };
    cancelAnimationFrame(frame);
    settle();
  }

  return { element, update };
}
