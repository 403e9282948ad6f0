// Reading pasted counts. The service checks the numbers; this only finds them.

const COUNT_HEADING = /count|freq|sets|number/i;
const SIZE_HEADING = /size|degree/i;
const ID_HEADING = /^(id|node|name|user|set)([ _]?id)?$/i;

/** `{counts}` from rows of a size and a count, or a JSON object; `{sizes}` from a list of sizes. */
export function parseCounts(text) {
  if (/^\s*[[{]/.test(text)) return fromJson(text);
  const lines = text
    .split("\n")
    .map((line, place) => ({ number: place + 1, text: line.trim() }))
    .filter((line) => /[^\s,;]/.test(line.text) && !/^[#%]/.test(line.text));
  const last = lines.at(-1)?.text ?? "";
  const separator = [/\t/, /;/, /,/].find((mark) => mark.test(last)) ?? /\s+/;
  const cells = (line) =>
    line.text
      .replace(/"([^"]*)"/g, unquoted)
      .split(separator)
      .map((cell) => cell.trim());
  // A title or a header has words and does not begin with a number. Any other line is data, or a fault.
  const start = lines.findIndex((line) => isWhole(cells(line)[0]) || !/\p{L}/u.test(line.text));
  if (start < 0)
    throw new Error("There are no rows of whole numbers. Give a size and its count on each line.");

  const rows = lines.slice(start).map((line) => {
    const row = cells(line).filter(Boolean);
    const bad = row.find((cell) => !isWhole(cell));
    if (bad) throw new Error(`Line ${line.number}: “${bad.slice(0, 40)}” is not a whole number.`);
    return { line: line.number, values: row.map(asWhole) };
  });
  const width = rows[0].values.length;
  if (rows.length === 1 && width > 2) return { sizes: rows[0].values };
  const odd = rows.find((row) => row.values.length !== width || width > 2);
  if (odd)
    throw new Error(`Line ${odd.line}: give a size and its count on every line, or one size on every line.`);

  const [first = "", second = ""] = start ? cells(lines[start - 1]) : [];
  if (width === 1 || ID_HEADING.test(first)) return { sizes: rows.map((row) => row.values.at(-1)) };
  const reversed = COUNT_HEADING.test(first) && SIZE_HEADING.test(second) && !COUNT_HEADING.test(second);
  const counts = {};
  for (const { line, values } of rows) {
    const [size, count] = reversed ? values.toReversed() : values;
    if (size in counts) throw new Error(`Line ${line}: size ${size} has an earlier line.`);
    counts[size] = count;
  }
  return { counts };
}

// These numbers are whole, so a mark before exactly three digits groups thousands.
const GROUPED = /^[1-9]\d{0,2}([,.'\s]\d{3})+$/;
const isWhole = (cell) => GROUPED.test(cell) || /^\d+([.,]0{1,2})?$/.test(cell);
const asWhole = (cell) => Number.parseInt(GROUPED.test(cell) ? cell.replace(/\D/g, "") : cell, 10);
const unquoted = (_, cell) => (isWhole(cell) ? asWhole(cell) : cell);

function fromJson(text) {
  try {
    const data = JSON.parse(text);
    return Array.isArray(data) ? { sizes: data } : { counts: data };
  } catch (failure) {
    throw new Error(`This starts like JSON, but is not: ${failure.message}`);
  }
}
