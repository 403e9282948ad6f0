// Reading pasted counts. The service checks the numbers; this only finds them.

const COUNT_HEADING = /count|freq|sets|number/i;
const SIZE_HEADING = /size|degree/i;
const ID_HEADING = /^(node|name|user|set)(id)?$|(^|[ _])id$/i;
const MISSING = /^(#N\/A|#[A-Z/0]+[!?]|N\/?A|NaN|null|inf(inity)?)(?!\w)/i;
const AMBIGUOUS =
  "It is not clear which column is which. Head them with size and count, or with id and size.";

/** A `sample` of `counts` or of `sizes`, and a sentence on how the text was understood. */
export function parseCounts(text) {
  if (/^\s*[[{]/.test(text)) return { sample: fromJson(text.trim()) };
  const { header, rows } = table(text);
  const origin = `Read from line ${rows[0].number} on, as`;
  const list = (sizes) => ({ sample: { sizes }, reading: `${origin} one size for each set.` });
  const filled = [...rows[0].cells.keys()].filter(
    (place) => header[place] || rows.some((row) => row.cells[place]),
  );
  if (rows.length === 1 && filled.length > 2 && !header.length)
    return list(filled.map((place) => wholeAt(rows[0], place)));
  const odd = rows.find((row) => row.cells.findLastIndex(Boolean) > filled.at(-1));
  if (odd) throw new Error(`Line ${odd.number} has more cells than line ${rows[0].number}.`);

  const column = (place) => rows.map((row) => wholeAt(row, filled[place]));
  const names = filled.map((place) => header[place]);
  const [sizes, numbers] = roles(names, column).map(column);
  if (!numbers) return list(sizes);
  const counts = {};
  for (const [place, size] of sizes.entries()) {
    if (size in counts) throw new Error(`Line ${rows[place].number}: size ${size} has an earlier line.`);
    counts[size] = numbers[place];
  }
  return { sample: { counts }, reading: `${origin} sizes with their counts.` };
}

/** The rows of data, and the cells of their header if they have one. */
function table(text) {
  const lines = text
    .split("\n")
    .map((text, place) => ({ number: place + 1, text }))
    .filter((line) => /[^\s,;`]/.test(line.text));
  const isComment = ({ text }) => /^\s*[#%]/.test(text) && !MISSING.test(text.trim());
  const last = lines.findLast((line) => !isComment(line));
  const separator = [/\t/, /[;|:]/].find((mark) => mark.test(last?.text)) ?? commaOrSpace(last?.text);
  for (const line of lines) {
    const bare = isComment(line) ? line.text.replace(/^[#%\s]+/, "") : line.text;
    line.cells = (separator === SPACE ? bare.trim() : bare)
      .replace(/"([^"]*)"/g, (_, cell) => (isWhole(cell) ? asWhole(cell) : cell))
      .split(separator)
      .map((cell) => cell.trim());
  }
  const first = lines.findIndex((line) => !isComment(line) && isWhole(line.cells.find(Boolean)));
  if (first < 0)
    throw new Error("There are no rows of whole numbers. Give a size and its count on each line.");

  const fits = (line) => line.cells.length === lines[first].cells.length;
  // A row like "NaN,5120" is spoilt data, and must not pass for a header.
  const hasValue = (line) => line.cells.some((cell) => isWhole(cell) || MISSING.test(cell));
  const isWords = (line) => /\p{L}/u.test(line.text) && !(fits(line) && hasValue(line));
  const top = lines.slice(0, first).findLastIndex(isWords);
  return {
    header: top >= 0 && fits(lines[top]) ? lines[top].cells : [],
    rows: lines.slice(top + 1).filter((line) => !isComment(line)),
  };
}

const SPACE = /\s+/;
// In "2 1,880" the comma groups digits.
const commaOrSpace = (text) => (/,/.test(text) && !/\d +\d/.test(text) ? /,/ : SPACE);

/** Which column has the sizes and, in a histogram, which has their counts. */
function roles(names, column) {
  if (names.length === 1) return [0];
  const find = (test) => names.findIndex((name) => name && test(name));
  const id = find((name) => ID_HEADING.test(name));
  const size = find((name) => SIZE_HEADING.test(name) && !COUNT_HEADING.test(name));
  const count = find((name) => COUNT_HEADING.test(name));
  if (id >= 0 && names.length === 2) return [1 - id];
  if (size >= 0 && id >= 0) return [size];
  if (size >= 0 && count >= 0) return [size, count];
  if (names.length > 2) throw new Error(AMBIGUOUS);
  if (size === 0 || COUNT_HEADING.test(names[1])) return [0, 1];
  // A data frame leaves its row numbers unnamed, and `uniq -c` puts the counts before the rising sizes.
  const rises = (values) => values.every((value, place) => !place || value > values[place - 1]);
  if (size === 1 || count === 0 || names[0] === "" || (!rises(column(0)) && rises(column(1))))
    throw new Error(AMBIGUOUS);
  return [0, 1];
}

// These numbers are whole, so a mark before exactly three digits groups thousands. 1.000 may just be 1.
const GROUPED = /^(?!\d+\.000$)[1-9]\d{0,2}([,.'\s]\d{3})+$/;
const PLAIN = /^\d+([.,]0{1,2})?$|^\d(\.\d+)?e\+\d+$/i;
const asWhole = (cell) => Number(GROUPED.test(cell) ? cell.replace(/\D/g, "") : cell.replace(",", "."));
const isWhole = (cell) => (GROUPED.test(cell) || PLAIN.test(cell)) && Number.isInteger(asWhole(cell));

function wholeAt({ number, cells }, place) {
  const cell = cells[place];
  if (isWhole(cell)) return asWhole(cell);
  const fault = cell ? `“${cell.slice(0, 40)}” is not a whole number in plain digits` : "a number is missing";
  throw new Error(`Line ${number}: ${fault}.`);
}

function fromJson(text) {
  try {
    const data = JSON.parse(text);
    return Array.isArray(data) ? { sizes: data } : { counts: data };
  } catch (failure) {
    throw new Error(`This starts like JSON, but is not: ${failure.message}`);
  }
}
