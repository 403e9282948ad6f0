// How the campaign is doing, and whether it is worth going on.

import { yieldChart } from "../charts/yield.js";
import { h, show } from "../dom.js";
import { counted, rate, whole } from "../format.js";
import { budgetMeter, card, empty, figure } from "../widgets.js";

export function figuresPanel() {
  const element = h("dl.card.figures");
  function update({ info, progress }) {
    const { recent_hits: hits, recent_queries: queries } = progress;
    const pace = hits ? `lately a hit every ${(queries / hits).toFixed(1)}` : queries ? "no recent hit" : "";
    show(
      element,
      figure(
        "Targets found",
        whole(info.found),
        info.spent ? `${rate(info.found, info.spent)} of all queries` : "",
        ".lead",
      ),
      figure("Queries", whole(info.spent), [`of ${whole(info.budget)}`, budgetMeter(info)]),
      figure(
        "Recent hit rate",
        rate(hits, queries),
        queries ? `${whole(hits)} of the last ${whole(queries)}` : "",
      ),
      figure("Queries since a hit", whole(progress.queries_since_hit), pace),
      figure("Frontier", whole(info.frontier), `${whole(info.leased)} being fetched`),
    );
  }
  return { element, update };
}

const howToCrawl = (id) => `import harvest

client = harvest.Client("${new URL(".", location).href.slice(0, -1)}")
session = client.open("${id}")
harvest.crawl(session, fetch)  # fetch: an id -> harvest.Observation`;

export function yieldPanel(campaign) {
  const chart = yieldChart(320);
  const waiting = h(
    "div",
    empty(
      h("h2", "Waiting for a crawler"),
      h("p", "The service picks the nodes, and your code fetches them."),
    ),
    h("pre", howToCrawl(campaign.info.id)),
  );
  function update({ info, progress }) {
    waiting.hidden = info.spent > 0;
    chart.element.hidden = info.spent === 0;
    chart.plot(
      progress.curve,
      `${counted(info.found, "target")} in ${counted(info.spent, "query", "queries")}`,
    );
  }
  return {
    element: card("Yield", h("small", "Targets found against queries"), waiting, chart.element),
    update,
  };
}
