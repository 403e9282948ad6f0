// What a survey, or a harvest's uniform sample, says of the whole graph.

import { h } from "../dom.js";
import { share, whole } from "../format.js";
import { card, refresh } from "../widgets.js";
import { estimateFigure, notes, verdict } from "./estimates.js";

export function populationPanel(campaign) {
  const body = h("div.stack");

  async function load() {
    const { population } = await campaign.read("estimates/prevalence");
    return { population, size: population && (await campaign.read("estimates/size")) };
  }

  function draw({ population, size }) {
    element.hidden = !population;
    if (!population) return;
    const remarks = new Set([...population.notes, size.reason, ...size.notes]);
    refresh(
      body,
      !population.recoverable && verdict(false, "These figures are in doubt.", population.verdict),
      h(
        "dl.figures",
        estimateFigure("Share of targets", population, share),
        size.nodes && estimateFigure("Nodes in all", size.nodes, whole),
        size.targets && estimateFigure("Targets in all", size.targets, whole),
      ),
      notes([...remarks].filter((note) => note && note !== population.verdict)),
    );
  }

  const view = campaign.follow({ every: 10_000, load, draw });
  const element = card("The whole graph", null, view.error, body);
  element.hidden = true;
  return element;
}
