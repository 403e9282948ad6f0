// The fetched nodes, to search and to correct.

import { post } from "../api.js";
import { h } from "../dom.js";
import { whole } from "../format.js";
import { button, select } from "../forms.js";
import { pager } from "../pager.js";
import { card, empty, nodeId, refresh, table, toast } from "../widgets.js";

const PAGE_SIZE = 8;
const TYPING_MS = 200;
const TEXT_LENGTH = 400;
const KINDS = {
  Targets: { target: true },
  Others: { target: false },
  Unlabelled: { outcome: "unlabelled" },
  Gone: { outcome: "gone" },
  Parked: { outcome: "parked" },
};

const description = (item) => [
  item.text && h("span.crawled", item.text.slice(0, TEXT_LENGTH)),
  h("div.muted", nodeId(item.node)),
];

const origin = (item) => [
  h("div", item.imported ? "imported" : item.step && `query ${whole(item.step)}`),
  h("small", item.learner),
];

export function hitsPanel(campaign) {
  const pages = pager(() => view.reload());
  let typing = null;
  const search = h("input", {
    type: "search",
    maxlength: 200,
    placeholder: "Search ids and text",
    "aria-label": "Search ids and text",
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(pages.rewind, TYPING_MS);
    },
  });
  const kinds = Object.fromEntries(Object.keys(KINDS).map((name) => [name, name]));
  const kind = select(kinds, { "aria-label": "Show", onchange: pages.rewind });
  const body = h("div", empty("Loading…"));
  let holding = false;
  let version = null;

  /** A button for each label that the node does not have. */
  function correction(item) {
    const cell = h("span");
    async function mark(target) {
      try {
        await post(`${campaign.path}/labels`, { labels: [{ node: item.node, target }] });
        item.target = target;
        draw();
        holding = true; // The row stays where it is, so that a slip can be undone.
        toast(target ? "It now counts as a target." : "It does not count as a target.");
        campaign.reload();
      } catch (failure) {
        toast(failure.message);
      }
    }
    function control(target) {
      const element = button(target ? "Mark as target" : "Mark as other", () => mark(target), ".quiet");
      element.dataset.key = item.node;
      return h("div", element);
    }
    const draw = () => refresh(cell, [true, false].filter((target) => target !== item.target).map(control));
    draw();
    return ["ok", "unlabelled"].includes(item.outcome) && cell;
  }

  const columns = [
    ["Node", description, ".fill"],
    ["Reached", origin, ".number.roomy"],
    ["Label", correction, ".number"],
  ];
  const view = campaign.follow({
    every: 2000,
    version: () => (holding ? version : (version = campaign.info.updated_at)),
    load() {
      holding = false;
      const query = {
        ...KINDS[kind.value],
        search: search.value.trim(),
        cursor: pages.cursor(),
        limit: PAGE_SIZE,
      };
      return campaign.read("nodes", query);
    },
    draw(page) {
      const nothing = search.value.trim() ? "Nothing matches this search." : "None so far.";
      refresh(body, page.items.length ? table(columns, page.items) : empty(nothing));
      pages.shown(page);
    },
  });
  return card(
    "Hits",
    h("small", "Oldest first"),
    h("div.row", search, kind),
    view.error,
    body,
    pages.element,
  );
}
