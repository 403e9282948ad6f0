// Targets found against queries, above the hit rate of each stretch.

import { svg } from "../dom.js";
import { compact, rate, whole } from "../format.js";
import { chart, LEFT, linear, path, RIGHT, ticks, xAxis, yAxis } from "./frame.js";
import { stretches } from "./stretches.js";

const RATE_HEIGHT = 44;

export const yieldChart = (tall) =>
  chart(tall, (curve, width, height) => {
    const last = curve.at(-1);
    const [mostSpent, mostFound] = [Math.max(last.spent, 10), Math.max(last.found * 1.08, 5)];
    const floor = height - 22;
    const base = floor - RATE_HEIGHT - 32;
    const x = linear(0, mostSpent, LEFT, width - RIGHT);
    const y = linear(0, mostFound, base, 4);
    const points = curve.map((point) => [x(point.spent), y(point.found)]);
    const parts = stretches(curve, Math.min(40, Math.floor(width / 16)));
    const bestRate = Math.max(0, ...parts.map((part) => part.hits / part.queries));
    const topRate = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5].find((top) => top >= bestRate) ?? 1;
    const rateY = linear(0, topRate, floor, floor - RATE_HEIGHT);
    const column = (part, top) => ({
      x: x(part.from) + 1,
      width: x(part.to) - x(part.from) - 2,
      y: top,
      height: floor - top,
    });
    const summary = (part) =>
      `Queries ${whole(part.from + 1)} to ${whole(part.to)}: ${rate(part.hits, part.queries)} hits, ` +
      `${whole(part.found)} targets so far`;
    return [
      yAxis(ticks(mostFound, 5), y, width, compact),
      yAxis([0, topRate], rateY, width, (value) => rate(value, 1)),
      xAxis(ticks(mostSpent, Math.floor(width / 80)), x, floor, compact),
      svg("text", { x: LEFT, y: rateY(topRate) - 6 }, "Hit rate"),
      svg(
        "g",
        { style: { color: "var(--target)" } },
        svg("path.band", { d: path([...points, [x(last.spent), base]]) }),
        svg("path.line", { d: path(points) }),
        svg("circle.dot", { cx: x(last.spent), cy: y(last.found), r: 5 }),
        parts.map((part) => svg("rect.bar", { rx: 1.5, ...column(part, rateY(part.hits / part.queries)) })),
      ),
      parts.map((part) => svg("rect.probe", column(part, 0), svg("title", summary(part)))),
    ];
  });
