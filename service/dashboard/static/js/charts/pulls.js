// Each learner's share of the pulls, stretch by stretch.

import { svg } from "../dom.js";
import { compact, rate } from "../format.js";
import { chart, LEFT, linear, RIGHT, ticks, xAxis, yAxis } from "./frame.js";
import { stretches } from "./stretches.js";

export const learnerColour = (place) => `var(--series-${place % 8})`;

export const pullsChart = (tall) =>
  chart(tall, ({ curve, learners }, width, height) => {
    const mostSpent = Math.max(curve.at(-1).spent, 10);
    const x = linear(0, mostSpent, LEFT, width - RIGHT);
    const y = linear(0, 1, height - 22, 4);
    const column = (part) => {
      let below = 0;
      return learners.map((name, place) => {
        const share = (part.pulls.get(name) ?? 0) / part.queries;
        below += share;
        const box = {
          x: x(part.from) + 1,
          width: x(part.to) - x(part.from) - 2,
          y: y(below),
          height: y(0) - y(share),
        };
        const title = svg("title", `${name}: ${rate(share, 1)}`);
        return share > 0 && svg("rect", { ...box, style: { fill: learnerColour(place) } }, title);
      });
    };
    return [
      yAxis([0, 1], y, width, (value) => rate(value, 1)),
      xAxis(ticks(mostSpent, Math.floor(width / 80)), x, y(0), compact),
      stretches(curve, Math.floor(width / 20)).map(column),
    ];
  });
