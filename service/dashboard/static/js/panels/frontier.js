import { h } from "../dom.js";
import { rounded } from "../format.js";
import { card, empty, nodeId, refresh, table } from "../widgets.js";

const SHOWN = 6;

const node = ({ node, title, cursor, via }) => [
  title && h("span.crawled", title),
  h(title ? "div.muted" : "div", nodeId(node)),
  cursor ? h("small", "its next page of links") : via && h("small.crawled", { title: via }, "via ", via),
];

const evidence = ({ why }) => h("span.crawled", { title: why }, why);

const learner = ({ learner, score }) => [
  h("div", learner),
  score !== null && h("small", `score ${rounded(score)}`),
];

const COLUMNS = [
  ["Node", node],
  ["Evidence", evidence, ".main"],
  ["Learner", learner, ".number"],
];

export function frontierPanel(campaign) {
  const body = h("div.frontier", empty("Loading…"));
  const view = campaign.follow({
    every: 2000,
    load: () => campaign.read("frontier", { limit: SHOWN }),
    draw: ({ items }) =>
      refresh(body, items.length ? table(COLUMNS, items) : empty("No node is waiting. Add seeds to go on.")),
  });
  return card("Best of the frontier", h("small", "Seen, but not yet fetched"), view.error, body);
}
