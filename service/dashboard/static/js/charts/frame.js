// What every chart needs: a box that is redrawn at its real size, scales, and axes.

import { h, show, svg } from "../dom.js";

/** `draw(data, width, height)` returns SVG elements. */
export function chart(height, draw) {
  const picture = svg("svg", { role: "img" });
  const element = h("div.chart", { style: { height: `${height}px` } }, picture);
  let data = null;
  const paint = () => data && element.clientWidth && show(picture, draw(data, element.clientWidth, height));
  new ResizeObserver(paint).observe(element);
  return {
    element,
    plot(newData, description) {
      data = newData;
      picture.ariaLabel = description;
      paint();
    },
  };
}

export const LEFT = 44;
export const RIGHT = 10;

export const linear = (from, to, start, end) => (value) =>
  start + ((value - from) / (to - from)) * (end - start);

export function logarithmic(from, to, start, end) {
  const scale = linear(Math.log(from), Math.log(to), start, end);
  return (value) => scale(Math.log(Math.max(value, from)));
}

/** Whole, round numbers from 0 up to `most`. */
export function ticks(most, wanted) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most / wanted, 1)));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power * wanted >= most);
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, place) => place * step);
}

export const xAxis = (values, x, baseline, label) =>
  values.map((value) =>
    svg("text", { x: x(value), y: baseline + 16, "text-anchor": "middle" }, label(value)),
  );

export const yAxis = (values, y, width, label) =>
  values.map((value) => [
    svg("line.gridline", { x1: LEFT, x2: width - RIGHT, y1: y(value), y2: y(value) }),
    svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, label(value)),
  ]);

export const path = (points) => `M${points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join("L")}`;
