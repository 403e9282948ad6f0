// Small pieces that several pages share.

import { h, show } from "./dom.js";

const STATUSES = {
  ready: ["Open", ".good"],
  wait: ["Waiting for reports", ".good"],
  paused: ["Paused", ".caution"],
  budget_spent: ["Budget spent", ""],
  exhausted: ["Frontier empty", ".caution"],
  full: ["Full", ".caution"],
  needs_random_nodes: ["Needs random nodes", ".caution"],
};

export function statusPill(status) {
  const [label, tone] = STATUSES[status] ?? [status, ""];
  return h(`span.pill${tone}`, label);
}

export const card = (title, aside, ...content) =>
  h("section.card.stack", { "aria-label": title }, h("div.spread", h("h2", title), aside), content);

export const empty = (...content) => h("div.empty", content);

export const figure = (label, value, note, style = "") =>
  h(`div${style}`, h("dt", label), h("dd.value", value), h("dd", h("small", note)));

/** A bar of `[share, colour]` parts. */
export const meter = (...parts) =>
  h(
    "div.meter",
    { "aria-hidden": "true" },
    parts.map(([part, background]) => h("span", { style: { width: `${100 * (part || 0)}%`, background } })),
  );

/** How much of the budget has gone to targets, and to the rest. */
export const budgetMeter = ({ found, spent, budget }) =>
  meter([found / budget, "var(--target)"], [(spent - found) / budget, "var(--edge)"]);

export const swatch = (background) => h("span.swatch", { style: { background } });

/** `entries` are `[label, colour]`. */
export const legend = (entries) =>
  h(
    "div.legend",
    entries.map(([label, colour]) => h("span", swatch(colour), label)),
  );

/** `columns` are `[heading, cell of an item, classes]`. */
export function table(columns, items) {
  const row = (tag, content) =>
    h(
      "tr",
      columns.map((column) => h(`${tag}${column[2] ?? ""}`, content(column))),
    );
  const rows = items.map((item) => row("td", ([, cell]) => cell(item)));
  return h(
    "table",
    h(
      "thead",
      row("th", ([heading]) => heading),
    ),
    h("tbody", rows),
  );
}

/** A node's id, as a link where it is a web address. */
export function nodeId(node) {
  const id = h("code", { title: node }, node);
  const link = { href: node, target: "_blank", rel: "noopener noreferrer" };
  return h("span.crawled", /^https?:\/\//i.test(node) ? h("a", link, id) : id);
}

let toastTimer;

export function toast(message) {
  const element = show(document.getElementById("toast"), message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show(element), 5000);
}

/** Replace an element's content, and give the keyboard's focus back to the same control in the new. */
export function refresh(element, ...content) {
  const key = (control) => control.dataset.key ?? control.href ?? control.textContent;
  const focused = element.contains(document.activeElement) ? key(document.activeElement) : null;
  show(element, content);
  const controls = element.querySelectorAll("a, button, summary");
  [...controls].find((control) => key(control) === focused)?.focus({ preventScroll: true });
}
