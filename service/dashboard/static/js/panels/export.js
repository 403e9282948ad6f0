import { request } from "../api.js";
import { download } from "../download.js";
import { campaignName } from "../format.js";
import { dialog, field, select } from "../forms.js";

const FORMATS = {
  csv: "CSV, for a spreadsheet",
  jsonl: "JSON Lines, for a program",
  graphml: "GraphML, with the links",
  ris: "RIS, for a reference manager",
  archive: "Archive, to import on another server",
};

export function exportCampaign({ path, info }) {
  const scope = select({ true: "Targets", "": "All fetched nodes" });
  const nodes = field("Nodes", scope);
  const format = select(FORMATS, { onchange: () => (nodes.hidden = format.value === "archive") });
  dialog({
    title: "Export",
    action: "Download",
    content: [field("Format", format), nodes],
    async submit() {
      const query = { format: format.value, target: nodes.hidden ? null : scope.value };
      // Fetched here, because a plain link could not carry the token.
      const file = await (await request("GET", `${path}/export`, { query })).blob();
      download(`${campaignName(info)}.${nodes.hidden ? "harvest" : format.value}`, file);
    },
  });
}
