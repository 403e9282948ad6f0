// What is left, and whether to stop. The model's advice and the test each have a figure of their own.

import { h } from "../dom.js";
import { counted, share, whole } from "../format.js";
import { card, figure, refresh } from "../widgets.js";
import { estimateFigure, notes } from "./estimates.js";

const pValue = (p) => (p < 0.001 ? "p < 0.001" : `p = ${p.toFixed(3)}`);

export function remainingPanel(campaign) {
  const body = h("div.stack");

  function draw(remaining) {
    const { advice, horizon, test } = remaining;
    const goal = `for ${share(remaining.recall)} recall`;
    refresh(
      body,
      h(
        "dl.figures",
        estimateFigure(test ? "Targets left" : "Targets within reach", remaining.targets_left, whole),
        estimateFigure(`Hits in ${counted(horizon, "more query", "more queries")}`, remaining.next_hits, whole),
        figure("The model's advice", advice === "stop" ? "Stop" : "Continue", goal),
        test &&
          figure("Hypergeometric test", test.passed ? "Passed" : "Not passed", `${pValue(test.p_value)}, ${goal}`),
      ),
      notes(remaining.notes),
    );
  }

  const view = campaign.follow({ every: 3000, load: () => campaign.read("estimates/remaining"), draw });
  return card("What is left", null, view.error, body);
}
