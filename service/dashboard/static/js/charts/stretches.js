/** A yield curve cut into about `count` stretches of queries, each with its hits and each learner's pulls. */
export function stretches(curve, count) {
  const parts = Math.max(1, Math.min(count, Math.floor(curve.at(-1).spent / 10), curve.length - 1));
  const edge = (part) => Math.round((part * (curve.length - 1)) / parts);
  return Array.from({ length: parts }, (_, part) => {
    const [before, ...points] = curve.slice(edge(part), edge(part + 1) + 1);
    const after = points.at(-1) ?? before;
    const pulls = new Map();
    for (const [learner, picks] of points.flatMap((point) => Object.entries(point.pulls))) {
      pulls.set(learner, (pulls.get(learner) ?? 0) + picks);
    }
    const queries = after.spent - before.spent;
    return {
      from: before.spent,
      to: after.spent,
      queries,
      hits: after.found - before.found,
      found: after.found,
      pulls,
    };
  }).filter((stretch) => stretch.queries);
}
