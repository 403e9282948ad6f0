const formatter = (options) => new Intl.NumberFormat("en", options).format;

export const whole = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });

const threeDigits = formatter({ maximumSignificantDigits: 3 });
/** Three significant digits, but never a zero in place of a known digit. */
export const rounded = (value) => (Math.abs(value) >= 100 ? whole : threeDigits)(value);

const percent = formatter({ style: "percent", maximumSignificantDigits: 3 });
export const share = (value) => (value > 0 && value < 1e-6 ? "<0.0001%" : percent(value));

const wholePercent = formatter({ style: "percent" });
const smallPercent = formatter({ style: "percent", maximumSignificantDigits: 2 });
export const rate = (part, total) =>
  total ? (part < total / 10 ? smallPercent : wholePercent)(part / total) : "–";

export const counted = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;

export const campaignName = (info) => info.name ?? `Campaign ${info.id.slice(0, 8)}`;

export function ago(timestamp) {
  const seconds = (Date.now() - Date.parse(timestamp)) / 1000;
  const [unit, length] =
    Object.entries({ day: 86400, hour: 3600, minute: 60 }).find(([, n]) => seconds >= n) ?? [];
  return unit ? `${counted(Math.floor(seconds / length), unit)} ago` : "just now";
}
