import { get } from "../api.js";
import { h } from "../dom.js";
import { ago, campaignName, rate, whole } from "../format.js";
import { button } from "../forms.js";
import { live } from "../live.js";
import { pager } from "../pager.js";
import { startCampaign } from "../panels/start.js";
import { budgetMeter, empty, refresh, statusPill, table } from "../widgets.js";

const PAGE_SIZE = 25;

const name = (info) => [
  h("div.row", h("a", { href: `#/campaigns/${info.id}` }, campaignName(info)), statusPill(info.status)),
  h("small", `Last active ${ago(info.updated_at)}`),
];

const COLUMNS = [
  ["Campaign", name, ".main"],
  ["Queries", (info) => [budgetMeter(info), h("small", `${whole(info.spent)} of ${whole(info.budget)}`)]],
  ["Targets", (info) => h("strong", whole(info.found)), ".number"],
  ["Hit rate", (info) => rate(info.found, info.spent), ".number.roomy"],
  ["Frontier", (info) => whole(info.frontier), ".number.roomy"],
];

const nothingYet = () =>
  empty(
    h("h2", "No campaigns yet"),
    h(
      "p",
      "A campaign spends a budget of fetches on finding targets in a graph. Start one from a few known targets.",
    ),
    h("p", "To watch one first, run ", h("code", "harvest demo"), "."),
  );

export function campaignsPage(signal) {
  document.title = "Campaigns · graph-harvest";
  const list = h("div.card.campaigns", empty("Loading…"));
  const pages = pager(() => view.reload());
  const view = live({
    signal,
    every: 2000,
    load: () => get("sessions", { limit: PAGE_SIZE, cursor: pages.cursor() }, signal),
    draw(page) {
      refresh(list, page.items.length ? table(COLUMNS, page.items) : nothingYet());
      pages.shown(page);
    },
  });
  return h(
    "div.stack",
    h("div.spread", h("h1", "Campaigns"), button("New campaign", startCampaign, ".primary")),
    view.error,
    list,
    pages.element,
  );
}
