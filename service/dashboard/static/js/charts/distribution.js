// Size distributions on log-log axes, each with its 95% band.

import { svg } from "../dom.js";
import { compact, share } from "../format.js";
import { chart, LEFT, logarithmic, path, RIGHT, xAxis, yAxis } from "./frame.js";

export const binName = (bin) =>
  bin.size_from === bin.size_to ? `${bin.size_to}` : `${bin.size_from}–${bin.size_to}`;

export const hasModelBand = (bins) => bins.length > 0 && bins.every((bin) => bin.model_low != null);

export const isWide = (bin) => bin.size_to > bin.size_from;

// Bins double in width, so their shares are divided by it; else the tail would look heavier than it is.
export const perSize = (bin, key = "probability") => bin[key] / (bin.size_to - bin.size_from + 1);
// Size 0 has no place on a logarithmic axis, and is drawn a step left of size 1.
const centre = (bin) => Math.sqrt(bin.size_from * bin.size_to) || 0.5;

const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const shareLabel = (value) =>
  value > 9e-5
    ? share(value)
    : `10⁻${`${Math.round(-Math.log10(value)) - 2}`.replace(/\d/g, (n) => SUPERSCRIPTS[n])}%`;

/** The data are the `unit` of the horizontal axis, and `series` of `{bins, colour}`. */
export const distributionChart = (tall) =>
  chart(tall, ({ unit, series }, width, height) => {
    const bins = series.flatMap((each) => each.bins);
    const smallest = Math.min(1, ...bins.map(centre));
    const largest = Math.max(10, ...bins.map((bin) => bin.size_to));
    const rarest = Math.min(0.1, ...bins.map((bin) => perSize(bin)).filter(Boolean));
    const decades = Math.min(9, Math.ceil(-Math.log10(rarest)));
    const floor = height - 38;
    const x = logarithmic(smallest / 1.15, largest * 1.15, LEFT, width - RIGHT);
    const y = logarithmic(10 ** -decades, 1, floor, 24);
    const powers = Array.from({ length: 13 }, (_, power) => 10 ** power);
    const sizes = (largest > 500 ? powers : powers.flatMap((n) => [n, 2 * n, 5 * n])).filter(
      (n) => n <= largest,
    );
    const shares = powers.slice(0, decades + 1).filter((_, place) => decades < 7 || place % 2 === 0);

    const draw = ({ bins, colour }) => {
      const point = (key) => (bin) => [x(centre(bin)), y(perSize(bin, key))];
      const band = (low, high) =>
        svg("path.band", { d: path([...bins.map(point(high)), ...bins.map(point(low)).reverse()]) });
      const held = bins.filter((bin) => perSize(bin) >= 10 ** -decades);
      const dot = (bin) => {
        const [cx, cy] = point()(bin);
        const text = `${unit} ${binName(bin)}: ${share(bin.probability)} (${share(bin.low)} to ${share(bin.high)})`;
        if (!isWide(bin)) return svg("circle.dot", { cx, cy, r: 4 }, svg("title", text));
        const [left, right] = [x(bin.size_from), x(bin.size_to)];
        const title = svg("title", `${text} in all, or ${share(perSize(bin))} each`);
        return svg("rect.dot", { x: left, y: cy - 3, width: right - left, height: 6, rx: 3 }, title);
      };
      return svg(
        "g",
        { style: { color: colour } },
        band("low", "high"),
        hasModelBand(bins) && band("model_low", "model_high"),
        held.length > 0 && svg("path.line", { d: path(held.map(point())) }),
        held.map(dot),
      );
    };
    return [
      yAxis(
        shares.map((n) => 1 / n),
        y,
        width,
        shareLabel,
      ),
      xAxis(smallest < 1 ? [0.5, ...sizes] : sizes, x, floor, (size) => compact(Math.floor(size))),
      svg("text", { x: (LEFT + width) / 2, y: height - 3, "text-anchor": "middle" }, unit),
      svg("text", { x: LEFT, y: 12 }, `Share of each single ${unit.toLowerCase()}`),
      series.filter((each) => each.bins.length).map(draw),
    ];
  });
