// The parts of an estimate that a campaign's degrees and a pasted sample have in common.

import { binName, hasModelBand } from "../charts/distribution.js";
import { h } from "../dom.js";
import { rounded, share } from "../format.js";
import { figure, table } from "../widgets.js";

export const verdict = (sound, headline, reason) =>
  h(sound ? "p.notice" : "p.notice.caution", h("strong", headline), " ", reason);

const interval = ({ low, high }) => (low === high ? "exact" : `95%: ${rounded(low)} to ${rounded(high)}`);

export const meanFigure = (label, mean) => figure(label, rounded(mean.estimate), interval(mean));

export const notes = (sentences) =>
  sentences.length > 0 &&
  h(
    "ul.notes",
    sentences.map((sentence) => h("li", sentence)),
  );

export const bandNote = (bins) =>
  hasModelBand(bins) && h("small", "The darker, inner band holds only if the true distribution is smooth.");

export function binTable(unit, bins) {
  const column = (heading, key) => [heading, (bin) => share(bin[key]), ".number"];
  const columns = [
    [unit, binName],
    column("Share", "probability"),
    column("Low", "low"),
    column("High", "high"),
  ];
  return h("details", h("summary", "Show the numbers"), table(columns, bins));
}
