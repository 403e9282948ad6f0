// Keeping a view up to date without burdening the server that the crawlers need.

import { h, show } from "./dom.js";

const TICK_MS = 200;
const RETRY_MS = 3000;
// A read that is slow, as on a very large session, is repeated that much more rarely.
const REST_FACTOR = 20;

/**
 * Call `load` and hand its result to `draw`: at most `every` milliseconds, while the tab is visible, and only
 * once `version()` has changed. `reload` does it at once, and drops the answer that was on its way.
 */
export function live({ signal, load, draw, every = 1000, version = Date.now }) {
  const error = h("p.error", { role: "alert" });
  let due = 0;
  let drawn = null;
  let latest = null;

  async function reload() {
    const started = performance.now();
    const attempt = (latest = { version: version() });
    due = Infinity;
    try {
      const data = await load();
      if (attempt !== latest || signal.aborted) return;
      due = performance.now() + Math.max(every, REST_FACTOR * Math.min(performance.now() - started, every));
      drawn = attempt.version;
      show(error);
      draw(data);
    } catch (failure) {
      if (attempt !== latest || signal.aborted) return;
      due = performance.now() + RETRY_MS;
      drawn = null;
      const message = `${failure.message} Trying again…`;
      if (error.textContent !== message) show(error, message);
    }
  }

  const timer = setInterval(() => {
    if (!document.hidden && performance.now() >= due && version() !== drawn) reload();
  }, TICK_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  reload();
  return { error, reload };
}
