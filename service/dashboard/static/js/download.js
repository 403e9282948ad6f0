// Saving what the page shows: a file, or a chart as an image.

import { h } from "./dom.js";

const PAINT = ["fill", "stroke", "stroke-width", "stroke-linejoin", "opacity", "font-size", "font-family"];
const MARGIN = 16;

export function download(name, ...content) {
  const href = URL.createObjectURL(new Blob(content));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A chart as an SVG file that looks the same without the page's style sheets. */
export function asSvg(picture) {
  const copy = picture.cloneNode(true);
  const originals = picture.querySelectorAll("*");
  for (const [place, element] of copy.querySelectorAll("*").entries()) {
    const style = getComputedStyle(originals[place]);
    const paint = (name) => style.getPropertyValue(name).replace(/currentcolor/i, style.color);
    for (const name of PAINT) element.setAttribute(name, paint(name));
  }
  const [width, height] = [picture.clientWidth, picture.clientHeight].map((side) => side + 2 * MARGIN);
  const box = { viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}`, width, height };
  for (const [name, value] of Object.entries(box)) copy.setAttribute(name, value);
  copy.style.background = getComputedStyle(picture.closest(".card")).backgroundColor;
  return new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" });
}

export async function asPng(picture) {
  const image = h("img", { src: URL.createObjectURL(asSvg(picture)) });
  await image.decode();
  URL.revokeObjectURL(image.src);
  const canvas = h("canvas", { width: 3 * image.width, height: 3 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}
