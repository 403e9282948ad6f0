import { h } from "../dom.js";
import { counted, rounded, whole } from "../format.js";
import { card, empty, nodeId, refresh, table } from "../widgets.js";

const SHOWN = 6;

const node = (candidate) => [
  nodeId(candidate.node),
  candidate.via && h("small.crawled", { title: candidate.via }, "via ", candidate.via),
];

function evidence({ target_neighbors: targets, other_neighbors: others, hints }) {
  const fetched = targets + others;
  const links = [
    h("strong", whole(targets)),
    ` of ${counted(fetched, "fetched neighbour")} ${targets === 1 ? "is a target" : "are targets"}`,
  ];
  return [
    h("div", fetched ? links : "No neighbour is fetched yet"),
    hints.length > 0 && h("small.crawled", `Hints: ${hints.join(", ")}`),
  ];
}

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
