import { distributionChart } from "../charts/distribution.js";
import { h } from "../dom.js";
import { card, empty, legend, refresh } from "../widgets.js";
import { bandNote, binTable, meanFigure, notes, verdict } from "./estimates.js";

function conclusion({ crawled, population, reason }) {
  if (!population) {
    const thin = crawled.recoverable ? "" : " Their lists are too thin to recover even their own degrees.";
    return verdict(false, "These are the fetched nodes, not the graph.", reason + thin);
  }
  return population.recoverable
    ? verdict(
        true,
        "The whole graph can be estimated.",
        `The estimate rests on ${population.samples} samples.`,
      )
    : verdict(false, "Not recoverable.", "The lists are too thin, so trust the band and not the line.");
}

export function degreesPanel(campaign) {
  const chart = distributionChart(210, "Degree");
  const body = h("div.stack", empty("Loading…"));

  function draw(estimate) {
    const { crawled, population } = estimate;
    if (!crawled.nodes) return refresh(body, empty("Degrees appear once nodes are fetched."));
    const series = [
      { name: "Fetched nodes", bins: crawled.distribution, mean: crawled.mean, colour: "var(--series-1)" },
      population && {
        name: "Whole graph",
        bins: population.distribution,
        mean: population.mean,
        colour: "var(--accent)",
      },
    ].filter(Boolean);
    const numbers = binTable("Degree", series.at(-1).bins);
    numbers.open = body.querySelector("details")?.open;
    refresh(
      body,
      legend(series.map(({ name, colour }) => [name, colour])),
      chart.element,
      series.map(({ bins }) => bandNote(bins)).find(Boolean),
      conclusion(estimate),
      h(
        "dl.figures",
        series.map(({ name, mean }) => mean && meanFigure(`Mean, ${name.toLowerCase()}`, mean)),
      ),
      notes([...new Set([...crawled.notes, ...(population?.notes ?? [])])]),
      numbers,
    );
    chart.plot(series, "The share of nodes of each degree");
  }

  const view = campaign.follow({ every: 10_000, load: () => campaign.read("estimates/degree"), draw });
  return card("Degrees", h("small", "Share of nodes, with its 95% band"), view.error, body);
}
