// One campaign. The page polls the session's counts; its panels read more only when those have changed.

import { get } from "../api.js";
import { h, show } from "../dom.js";
import { campaignName } from "../format.js";
import { live } from "../live.js";
import { degreesPanel } from "../panels/degrees.js";
import { frontierPanel } from "../panels/frontier.js";
import { graphPanel } from "../panels/graph.js";
import { headingPanel } from "../panels/heading.js";
import { hitsPanel } from "../panels/hits.js";
import { learnersPanel } from "../panels/learners.js";
import { populationPanel } from "../panels/population.js";
import { remainingPanel } from "../panels/remaining.js";
import { figuresPanel, yieldPanel } from "../panels/yield.js";
import { empty } from "../widgets.js";

const missing = () =>
  empty(
    h("h1", "There is no such campaign"),
    h("p", "It may have been deleted, or belong to another server."),
    h("a", { href: "#/" }, "All campaigns"),
  );

export function campaignPage(id, signal) {
  const path = `sessions/${id}`;
  const body = h("div.stack", empty("Loading…"));
  const campaign = {
    path,
    signal,
    info: null,
    progress: null,
    reload: () => view.reload(),
    read: (part, query) => get(`${path}/${part}`, query, signal),
    follow: (options) => live({ signal, version: () => campaign.info.updated_at, ...options }),
  };
  let panels = null;

  async function load() {
    const info = await get(path, {}, signal).catch((failure) => {
      if (failure.status !== 404) throw failure;
    });
    const changed = info && info.updated_at !== campaign.info?.updated_at;
    return { info, progress: changed ? await campaign.read("progress") : campaign.progress };
  }

  function build() {
    const [heading, figures, curve, learners] = [headingPanel, figuresPanel, yieldPanel, learnersPanel].map(
      (panel) => panel(campaign),
    );
    const harvests = campaign.info.mode === "harvest";
    show(
      body,
      heading.element,
      figures.element,
      harvests && remainingPanel(campaign),
      populationPanel(campaign),
      h(
        "div.columns",
        curve.element,
        graphPanel(campaign),
        harvests && [frontierPanel(campaign), learners.element],
        hitsPanel(campaign),
        degreesPanel(campaign),
      ),
    );
    return [heading, figures, curve, learners];
  }

  function draw(state) {
    if (!state.info) {
      document.title = "No such campaign · graph-harvest";
      if (panels?.length !== 0) show(body, missing());
      panels = [];
    } else if (JSON.stringify(state.info) !== JSON.stringify(campaign.info)) {
      Object.assign(campaign, state);
      document.title = `${campaignName(state.info)} · graph-harvest`;
      panels ??= build();
      for (const panel of panels) panel.update(state);
    }
  }

  const view = live({ signal, load, draw });
  return h("div.stack", view.error, body);
}
