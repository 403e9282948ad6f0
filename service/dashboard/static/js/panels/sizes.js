// What a sample says of the true sizes.

import { distributionChart } from "../charts/distribution.js";
import { h } from "../dom.js";
import { share, whole } from "../format.js";
import { figure, table } from "../widgets.js";
import { arePinned, binTable, chartNote, downloads, estimateFigure, notes, verdict } from "./estimates.js";

function headline(estimate) {
  const { recoverable, poor_fit, mean, observed_mean, unseen_sets, distribution } = estimate;
  const sound = recoverable && !poor_fit && arePinned([mean, observed_mean, unseen_sets, ...distribution]);
  const words = sound ? "Recoverable." : recoverable ? "Only partly recoverable." : "Not recoverable.";
  return verdict(sound, words, estimate.verdict);
}

function planTable(plan) {
  const sets = (key) => (option) => (option[key] === null ? "over 10¹²" : whole(option[key]));
  const columns = [
    ["Sampling rate", (option) => share(option.p)],
    ["Sets to sample", sets("sets"), ".number"],
    ["Of those, observed", sets("observed_sets"), ".number"],
  ];
  return h(
    "details",
    h("summary", "Show the sample that each rate needs"),
    h("small", "For a standard error of 10%. ", plan.notes.join(" ")),
    table(columns, plan.options),
  );
}

export function sizesResult(estimate) {
  if (estimate.contradicted) return verdict(false, "There is no estimate.", estimate.verdict);
  const bins = estimate.distribution;
  const chart = distributionChart(300);
  chart.plot({ unit: "Size", series: [{ bins, colour: "var(--accent)" }] }, "The share of sets of each size");
  return [
    headline(estimate),
    h(
      "dl.figures",
      figure("Sets observed", whole(estimate.observed_sets), `at a rate of ${estimate.p}`),
      estimateFigure("Mean size", estimate.mean),
      estimateFigure("Mean of those seen", estimate.observed_mean),
      estimateFigure("Sets never seen", estimate.unseen_sets, whole),
    ),
    chart.element,
    chartNote(bins),
    notes(estimate.notes.filter((note) => note !== estimate.verdict)),
    binTable("Size", bins),
    estimate.plan && planTable(estimate.plan),
    downloads("sizes", estimate, bins, chart),
  ];
}
