import { networkChart } from "../charts/network.js";
import { h, show } from "../dom.js";
import { counted } from "../format.js";
import { card, empty, legend } from "../widgets.js";

export function graphPanel(campaign) {
  const network = networkChart(290, campaign.signal);
  const caption = h("small");
  const placeholder = empty("Loading…");
  const colours = [
    ["Target", "var(--target)"],
    ["Other", "var(--edge)"],
  ];
  const key = h("div");
  const picture = h("div.stack", { hidden: true }, network.element, key);

  function draw(subgraph) {
    const { length } = subgraph.nodes;
    const targets = subgraph.nodes.filter((vertex) => vertex.target).length;
    show(placeholder, "The graph appears as nodes are fetched.").hidden = length > 0;
    const waiting = subgraph.nodes.some((vertex) => vertex.target === null);
    show(key, legend(waiting ? [...colours, ["Unlabelled", "var(--series-1)"]] : colours));
    picture.hidden = length === 0;
    show(caption, length > 0 && `The latest ${counted(length, "node")}`);
    network.update(subgraph, `${counted(length, "fetched node")}, of which ${targets} are targets`);
  }

  const view = campaign.follow({ every: 2000, load: () => campaign.read("subgraph"), draw });
  return card("Crawled graph", caption, view.error, placeholder, picture);
}
