import { distributionChart } from "../charts/distribution.js";
import { h } from "../dom.js";
import { select } from "../forms.js";
import { card, empty, legend, refresh } from "../widgets.js";
import { arePinned, binTable, chartNote, downloads, estimateFigure, notes, verdict } from "./estimates.js";

function conclusion({ population, reason }) {
  if (!population) return verdict(false, "These are the fetched nodes, not the graph.", reason);
  const sound = population.recoverable && arePinned([population.mean, ...population.distribution]);
  const headline = sound ? "The whole graph can be estimated." : "These figures are in doubt.";
  return verdict(sound, headline, population.verdict);
}

export function degreesPanel(campaign) {
  const chart = distributionChart(210);
  const directions = { out: "Out-degree", in: "In-degree" };
  const direction = select(directions, { "aria-label": "Direction", onchange: () => view.reload() });
  const body = h("div.stack", empty("Loading…"));

  function draw(estimate) {
    const { crawled, population } = estimate;
    const unit = campaign.info.directed ? directions[direction.value] : "Degree";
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
    const numbers = binTable(unit, series.at(-1).bins);
    numbers.open = body.querySelector("details")?.open;
    const remarks = new Set([...crawled.notes, ...(population?.notes ?? [])]);
    refresh(
      body,
      legend(series.map(({ name, colour }) => [name, colour])),
      chart.element,
      chartNote(series.flatMap(({ bins }) => bins)),
      conclusion(estimate),
      h(
        "dl.figures",
        series.map(({ name, mean }) => mean && estimateFigure(`Mean, ${name.toLowerCase()}`, mean)),
      ),
      notes([...remarks].filter((note) => note !== population?.verdict)),
      numbers,
      downloads("degrees", estimate, series.at(-1).bins, chart),
    );
    chart.plot({ unit, series }, "The share of nodes of each degree");
  }

  const load = () => campaign.read("estimates/degree", { direction: direction.value });
  const view = campaign.follow({ every: 10_000, load, draw });
  const caption = h("small", "With their 95% band");
  return card("Degrees", [caption, campaign.info.directed && direction], view.error, body);
}
