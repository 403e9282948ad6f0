// A force-directed layout (Fruchterman and Reingold), in units of one link's natural length.

const GRAVITY = 0.6;

/** Move `bodies` one step, by at most `heat`. `links` are pairs of bodies, each of which knows its `degree`. */
export function relax(bodies, links, heat) {
  for (const body of bodies) {
    body.dx = -GRAVITY * body.x;
    body.dy = -GRAVITY * body.y;
  }
  const push = (a, b, strength) => {
    const [dx, dy] = [(a.x - b.x) * strength, (a.y - b.y) * strength];
    a.dx += dx;
    a.dy += dy;
    b.dx -= dx;
    b.dy -= dy;
  };
  const squared = (a, b) => (a.x - b.x) ** 2 + (a.y - b.y) ** 2 + 0.01;
  for (let first = 0; first < bodies.length; first++) {
    for (let second = 0; second < first; second++) {
      push(bodies[first], bodies[second], 1 / squared(bodies[first], bodies[second]));
    }
  }
  // Links between hubs pull less, or a dense core would shrink to a dot.
  for (const [a, b] of links) push(a, b, -Math.sqrt(squared(a, b)) / Math.min(a.degree, b.degree));
  for (const body of bodies) {
    const step = Math.min(0.08, heat / Math.hypot(body.dx, body.dy));
    body.x += body.dx * step;
    body.y += body.dy * step;
  }
}

/** A place near `anchor` for a new body. Successive ones spiral out, so that no two coincide. */
export function near(anchor, serial) {
  const [angle, radius] = [serial * 2.39996, anchor ? 1 : Math.sqrt(serial + 1)];
  return { x: (anchor?.x ?? 0) + radius * Math.cos(angle), y: (anchor?.y ?? 0) + radius * Math.sin(angle) };
}
