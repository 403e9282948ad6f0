// The parts of an estimate that a campaign's degrees and a pasted sample have in common.

import { binName, hasModelBand, isWide, perSize } from "../charts/distribution.js";
import { h } from "../dom.js";
import { asPng, asSvg, download } from "../download.js";
import { rounded, share } from "../format.js";
import { button } from "../forms.js";
import { figure, table } from "../widgets.js";

const TRUST = {
  yes: ["Within 25%", ".good"],
  if_smooth: ["Only if smooth", ".caution"],
  no: ["Not pinned down", ".caution"],
};
const CSV_COLUMNS = ["size_from", "size_to", "probability", "low", "high", "model_low", "model_high", "trust"];

export const verdict = (sound, headline, reason) =>
  h(sound ? "p.notice" : "p.notice.caution", h("strong", headline), " ", reason);

/** Whether the data pin down these figures. A rare size may well be vague in a sound estimate. */
export const arePinned = (figures) =>
  figures.every(({ trust, probability = 1 }) => trust !== "no" || probability < 0.05);

const trustPill = ({ trust }) => trust && h(`span.pill${TRUST[trust][1]}`, TRUST[trust][0]);

/** `value` has an `estimate`, and the `low` and `high` ends of its interval. */
export function estimateFigure(label, value, format = rounded) {
  const interval = value.low === value.high ? "exact" : `95%: ${format(value.low)} to ${format(value.high)}`;
  return figure(label, format(value.estimate), [h("div", interval), trustPill(value)]);
}

export const notes = (sentences) =>
  sentences.length > 0 &&
  h(
    "ul.notes",
    sentences.map((sentence) => h("li", sentence)),
  );

export const chartNote = (bins) =>
  h(
    "small",
    bins.some(isWide) && "A bar stands for several values, and shows their average share. ",
    bins.some((bin) => hasModelBand([bin])) && "The darker, inner band holds only for a smooth distribution.",
  );

export function binTable(unit, bins) {
  const column = (heading, value) => [heading, (bin) => share(value(bin)), ".number"];
  const columns = [
    [unit, binName, ".name"],
    column("Share", (bin) => bin.probability),
    column("Low", (bin) => bin.low),
    column("High", (bin) => bin.high),
    bins.some(isWide) && column("As drawn", perSize),
    bins.some((bin) => bin.trust) && ["Trust", trustPill, ".number"],
  ];
  const numbers = h("div.scrolls", table(columns.filter(Boolean), bins));
  return h("details", h("summary", "Show the numbers"), numbers);
}

export function downloads(name, estimate, bins, chart) {
  const picture = chart.element.querySelector("svg");
  const rows = [CSV_COLUMNS, ...bins.map((bin) => CSV_COLUMNS.map((key) => bin[key]))];
  const files = {
    csv: () => rows.map((row) => `${row.join(",")}\n`).join(""),
    json: () => JSON.stringify(estimate, null, 2),
    png: () => asPng(picture),
    svg: () => asSvg(picture),
  };
  const save = (form) => async () => download(`${name}.${form}`, await files[form]());
  return h(
    "div.row",
    h("small", "Download"),
    Object.keys(files).map((form) => button(form.toUpperCase(), save(form), ".quiet")),
  );
}
