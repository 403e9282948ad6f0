// True set sizes from pasted counts of a sample.

import { post } from "../api.js";
import { distributionChart } from "../charts/distribution.js";
import { parseCounts } from "../counts.js";
import { h, show } from "../dom.js";
import { whole } from "../format.js";
import { button, field, form } from "../forms.js";
import { bandNote, binTable, meanFigure, notes, verdict } from "../panels/estimates.js";
import { card, empty, figure } from "../widgets.js";

// Made up: what geometric sizes of mean 4 show, on average, when 60% of their elements are seen.
const EXAMPLE = [3571, 2296, 1476, 949, 610, 392, 252, 162, 104, 67, 43, 28, 18, 11, 7, 5, 3, 2];

function result(estimate) {
  const chart = distributionChart(300, "Size");
  chart.plot(
    [{ bins: estimate.distribution, colour: "var(--accent)" }],
    "The estimated share of sets of each size",
  );
  return [
    verdict(
      estimate.recoverable,
      estimate.recoverable ? "Recoverable." : "Not recoverable.",
      estimate.verdict,
    ),
    h(
      "dl.figures",
      figure("Sets observed", whole(estimate.observed_sets), `at a rate of ${estimate.p}`),
      meanFigure("Mean size", estimate.mean),
      meanFigure("Sets never seen", estimate.unseen_sets),
    ),
    chart.element,
    bandNote(estimate.distribution),
    notes(estimate.notes),
    binTable("Size", estimate.distribution),
  ];
}

export function estimatePage() {
  document.title = "Estimate · graph-harvest";
  const counts = h("textarea", {
    rows: 10,
    required: true,
    spellcheck: "false",
    placeholder: "1  5120\n2  880\n3  215",
  });
  const p = h("input", { type: "number", min: 0, max: 1, step: "any", required: true, placeholder: "0.6" });
  const total = h("input", { type: "number", min: 1 });
  const explanation = empty(
    h("p", "A sample shows only some of a set's elements, and misses small sets altogether."),
    h("p", "Paste what it showed to get the true distribution, or to learn that the data cannot give it."),
  );
  const answer = h("div.stack", { "aria-live": "polite" }, explanation);

  const request = form({
    action: "Estimate",
    content: [
      field("Observed sizes", counts, "On each line a size and how many sets showed it, or one set's size."),
      field("Sampling rate", p, "The probability with which each element was seen."),
      field("Total sets", total, "Optional: how many non-empty sets there are, seen or not."),
    ],
    otherButton: button("Try an example", () => {
      counts.value = ["size count", ...EXAMPLE.map((count, place) => `${place + 1} ${count}`)].join("\n");
      p.value = 0.6;
      total.value = "";
      request.requestSubmit();
    }),
    async submit() {
      show(answer, empty("Estimating…"));
      try {
        const { sample, reading } = parseCounts(counts.value);
        const body = { ...sample, p: p.valueAsNumber, total_sets: total.valueAsNumber || null };
        show(answer, result(await post("estimates/set-sizes", body)), reading && h("small", reading));
      } catch (failure) {
        show(answer, explanation);
        throw failure;
      }
    },
  });
  return h(
    "div.stack",
    h("h1", "Estimate sizes from a sample"),
    h(
      "div.columns.form-first",
      card("Sample", null, request),
      card("True sizes", h("small", "Share of sets, with its 95% band"), answer),
    ),
  );
}
