// True set sizes from a pasted sample. The server reads the text, as it would a file.

import { post } from "../api.js";
import { h, show } from "../dom.js";
import { button, field, form, select } from "../forms.js";
import { sizesResult } from "../panels/sizes.js";
import { card, empty } from "../widgets.js";

// Made up: what geometric sizes of mean 4 show, on average, when 80% of their elements are seen.
const EXAMPLE = Array.from({ length: 24 }, (_, place) => Math.round(2941 * (12 / 17) ** place));
const KINDS = {
  "": "What the header says",
  sizes: "One set's size",
  histogram: "A size, and how many sets showed it",
  edges: "A link",
  adjacency: "A node and its neighbours",
};
const DEGREES = { "": "In, unless undirected", in: "In", out: "Out", undirected: "Undirected" };
// The server's messages name the command's options, which are fields here.
const FIELDS = { kind: "Each row is", size: "Sizes", count: "Counts", ends: "Links from", degree: "Degree" };
const inFormWords = (message) =>
  message
    .replace(/--(kind|size|count|ends|degree)\b/g, (_, name) => `the field “${FIELDS[name]}”`)
    .replace(/^t/, "T");

const KEY = "harvest-estimate";

function remember(state) {
  try {
    sessionStorage.setItem(KEY, JSON.stringify(state));
  } catch {
    sessionStorage.removeItem(KEY); // A sample too large to keep must not bring back an older one.
  }
}

function sampleControls() {
  const placeholder = "size count\n1    5120\n2    880\n3    215";
  return {
    text: h("textarea", { rows: 10, required: true, spellcheck: "false", placeholder }),
    kind: select(KINDS),
    size: h("input"),
    count: h("input"),
    from: h("input"),
    to: h("input"),
    degree: select(DEGREES),
    p: h("input", { type: "number", min: 0, max: 1, step: "any", required: true, placeholder: "0.6" }),
    total: h("input", { type: "number", min: 1 }),
  };
}

async function estimate({ text, from, to, p, total, ...options }) {
  if (!from !== !to) throw new Error("Name the columns of both ends of a link, or of neither.");
  if (!Number(p)) throw new Error("The sampling rate must be above 0.");
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value));
  const { counts, reading } = await post("estimates/read", { text, ...given, ends: from ? [from, to] : null });
  const body = { counts, p: Number(p), total_sets: Number(total) || null };
  return { reading, sizes: await post("estimates/set-sizes", body) };
}

export function estimatePage() {
  document.title = "Estimate · graph-harvest";
  const controls = sampleControls();
  const values = () => Object.fromEntries(Object.entries(controls).map(([name, { value }]) => [name, value]));
  const answer = h("div.stack", { "aria-live": "polite" });
  const explanation = empty(
    h("p", "A sample shows only some of a set's elements, and misses small sets altogether."),
    h("p", "Paste what it showed to get the true distribution, or to learn that the data cannot give it."),
  );
  let version = 0;
  let pending;

  /** Show the form's own result, or none: any change to the form takes the result away. */
  function display(result = null) {
    clearTimeout(pending);
    version += 1;
    example.hidden = controls.text.value.trim() !== "";
    show(answer, result ? [sizesResult(result.sizes), h("small", `Read ${result.reading}`)] : explanation);
    remember({ values: values(), result });
  }

  function fill(filled, result) {
    for (const [name, control] of Object.entries(controls)) control.value = filled[name] ?? "";
    display(result);
  }

  const example = button("Try an example", () => {
    const rows = EXAMPLE.map((count, place) => `${place + 1} ${count}`);
    fill({ text: ["size count", ...rows].join("\n"), p: 0.8 });
    request.requestSubmit();
  });
  const file = h("input", {
    type: "file",
    hidden: true,
    async onchange() {
      controls.text.value = await file.files[0].text();
      file.value = "";
      display();
    },
  });
  const columns = h(
    "details",
    h("summary", "Name the columns"),
    h("small", "By name or by number, where the header does not say."),
    h(
      "div.pairs",
      field(FIELDS.size, controls.size),
      field(FIELDS.count, controls.count),
      field(FIELDS.ends, controls.from),
      field("Links to", controls.to),
    ),
    field(FIELDS.degree, controls.degree),
  );
  const request = form({
    action: "Estimate",
    content: [
      field("Observed sizes", controls.text, "A table of sizes, of sizes and their counts, or of links."),
      field(FIELDS.kind, controls.kind),
      columns,
      field("Sampling rate", controls.p, "The probability with which each element was seen."),
      field("Total sets", controls.total, "Optional: how many non-empty sets there are, seen or not."),
    ],
    otherButton: [button("Open a file", () => file.click()), example],
    async submit() {
      display();
      const asked = version;
      show(answer, empty("Estimating…"));
      try {
        const result = await estimate(values());
        if (asked === version) display(result);
      } catch (failure) {
        display();
        columns.open ||= /--(size|count|ends|degree)/.test(failure.message);
        throw new Error(inFormWords(failure.message));
      }
    },
  });
  request.addEventListener("input", () => {
    // Once for a whole insertion, which a browser may announce line by line.
    clearTimeout(pending);
    pending = setTimeout(display);
  });
  const saved = JSON.parse(sessionStorage.getItem(KEY));
  fill(saved?.values ?? {}, saved?.result);
  columns.open = [...columns.querySelectorAll("input, select")].some((control) => control.value);
  return h(
    "div.stack",
    h("h1", "Estimate sizes from a sample"),
    h(
      "div.columns.form-first",
      card("Sample", null, request, file),
      card("True sizes", h("small", "With their 95% band"), answer),
    ),
  );
}
