import { get, post } from "../api.js";
import { h, show } from "../dom.js";
import { dialog, field, ids, select } from "../forms.js";

const group = (label, entries) =>
  h(
    "optgroup",
    { label },
    Object.keys(entries).map((name) => h("option", name)),
  );

export function startCampaign() {
  const name = h("input", { maxlength: 200 });
  const seeds = h("textarea", { rows: 4, required: true, spellcheck: "false" });
  const budget = h("input", { type: "number", required: true, min: 1, value: 1000 });
  const strategy = select({ default: "default" });
  const directed = h("input", { type: "checkbox" });
  get("strategies").then(
    ({ presets, learners }) => show(strategy, group("Presets", presets), group("One learner", learners)),
    () => {}, // The default is still on offer, and starting will show what is wrong.
  );
  dialog({
    title: "New campaign",
    action: "Start",
    content: [
      field("Name", name),
      field("Seeds", seeds, "The ids to start from, one a line. Known targets are best."),
      field("Budget", budget, "The most nodes to fetch, seeds included."),
      field("Strategy", strategy),
      h("label.row", directed, "Links have a direction"),
    ],
    async submit() {
      const { id } = await post("sessions", {
        name: name.value.trim() || null,
        seeds: ids(seeds),
        budget: budget.valueAsNumber,
        strategy: strategy.value,
        directed: directed.checked,
      });
      location.hash = `#/campaigns/${id}`;
    },
  });
}
