// A campaign's name and state, and the controls that steer it.

import { patch, post } from "../api.js";
import { h, show } from "../dom.js";
import { campaignName, counted, whole } from "../format.js";
import { button, dialog, field, ids } from "../forms.js";
import { statusPill, toast } from "../widgets.js";
import { exportCampaign } from "./export.js";

async function togglePause({ path, info, reload }) {
  await patch(path, { paused: !info.paused }).then(reload, (failure) => toast(failure.message));
}

function changeBudget({ path, info, reload }) {
  const budget = h("input", { type: "number", required: true, min: info.spent, value: info.budget });
  dialog({
    title: "Change the budget",
    action: "Save",
    content: field("Budget", budget, `All queries, including the ${whole(info.spent)} spent so far.`),
    submit: () => patch(path, { budget: budget.valueAsNumber }).then(reload),
  });
  budget.select();
}

function addSeeds({ path, info, reload }) {
  const surveys = info.mode === "survey";
  const seeds = h("textarea", { rows: 6, required: true, spellcheck: "false" });
  const help = surveys ? "drawn uniformly from the whole graph" : "to be fetched next, within the budget";
  dialog({
    title: surveys ? "Add random nodes" : "Add seeds",
    action: "Add",
    content: field("Node ids", seeds, `One id a line, ${help}.`),
    async submit() {
      const added = await post(`${path}/seeds`, { [surveys ? "random_nodes" : "seeds"]: ids(seeds) });
      const known = added.unchanged.length
        ? ` ${whole(added.unchanged.length)} had been fetched already.`
        : "";
      toast(`Added ${counted(added.changed.length, "node")}.${known}`);
      reload();
    },
  });
}

function facts(info) {
  const { bandit, learners } = info.strategy;
  const strategy = learners.length > 1 ? `${bandit.name} over ${learners.length} learners` : learners[0].name;
  const counts = ["unlabelled", "imported", "gone", "parked", "excluded"].filter((key) => info[key]);
  return [
    info.mode === "survey" ? "survey" : strategy,
    info.directed ? "directed" : "undirected",
    `${counted(info.known, "node")} seen`,
    ...(info.candidates ? [counted(info.candidates, "candidate")] : []),
    ...(info.conflicts ? [counted(info.conflicts, "conflict")] : []),
    ...counts.map((key) => `${whole(info[key])} ${key}`),
  ].join(" · ");
}

export function headingPanel(campaign) {
  const title = h("div");
  const pause = button("", () => togglePause(campaign));
  const controls = h(
    "div.row",
    pause,
    button("Budget", () => changeBudget(campaign)),
    button(campaign.info.mode === "survey" ? "Add nodes" : "Add seeds", () => addSeeds(campaign)),
    button("Export", () => exportCampaign(campaign), ".primary"),
  );
  function update({ info }) {
    pause.textContent = info.paused ? "Resume" : "Pause";
    show(
      title,
      h("div.row", h("h1", campaignName(info)), statusPill(info.status)),
      info.topic && h("p.crawled", { title: info.topic }, info.topic),
      h("p.muted", facts(info)),
    );
  }
  return { element: h("div.spread", title, controls), update };
}
