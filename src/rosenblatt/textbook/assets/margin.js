// The widest plane of points that the user has moved, in floats.
//
// With a = y·(x, 1) for each row, the margin is the distance from 0 to the hull of the a, and the
// plane points to the nearest place in that hull.

const MAX_ROUNDS = 200;
// Past this radius, floats cannot tell a narrow margin from none.
const MAX_RADIUS_TO_REFUTE = 1e6;

const norm = (values) => Math.hypot(...values);

// Answers as check_separability does: `separable` is null where floats cannot tell.
function widestPlane(X, y) {
  const rows = X.map((x, i) => [...x, 1].map((value) => y[i] * value));
  const radius = Math.sqrt(Math.max(...rows.map((a) => FLOATS.dot(a, a))));
  const nearest = nearestInHull(rows, radius);
  const distance = norm(nearest);
  const plane = nearest.map((value) => value / distance);
  const margin = Math.min(...rows.map((a) => FLOATS.dot(a, plane)));
  const holdsZero = distance < 1e-12 * radius;
  if (margin > 0 && !holdsZero) {
    // The bound is rounded up a little, so that it stays a bound.
    const bound = (radius / margin) ** 2 * (1 + 1e-9);
    return { separable: true, plane, margin, radius, bound };
  }
  const isRefuted = (holdsZero || distance < 1e-9) && radius < MAX_RADIUS_TO_REFUTE;
  return { separable: isRefuted ? false : null };
}

// Keeps a few corners of the hull. Each round adds the row that lies worst, and moves to the
// nearest place that the corners then span.
function nearestInHull(rows, radius) {
  let best = { corners: [rows[0]], place: rows[0] };
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { corners, place } = best;
    const distance = norm(place);
    if (distance < 1e-12 * radius) {
      break;
    }
    const worst = cheapest(rows, (a) => FLOATS.dot(a, place));
    if (FLOATS.dot(worst, place) / distance >= distance * (1 - 1e-12)) {
      break;
    }
    const next = nearestFace(worst, corners);
    if (!(norm(next.place) < distance)) {
      break;
    }
    best = next;
  }
  return best.place;
}

// Of all faces that have the new corner and some of the old ones, the nearest to 0.
function nearestFace(newCorner, oldCorners) {
  const faces = [];
  for (const subset of range(2 ** oldCorners.length)) {
    const corners = [newCorner, ...oldCorners.filter((_, k) => (subset >> k) & 1)];
    const place = corners.length <= newCorner.length + 1 ? nearestWithin(corners) : null;
    if (place !== null) {
      faces.push({ corners, place });
    }
  }
  return cheapest(faces, (face) => norm(face.place));
}

// The point of a few corners' affine hull that is nearest to 0, or null if it lies outside them.
function nearestWithin([first, ...others]) {
  const edges = others.map((corner) => corner.map((value, k) => value - first[k]));
  const equations = edges.map((edge) => {
    return [...edges.map((other) => FLOATS.dot(edge, other)), -FLOATS.dot(edge, first)];
  });
  const shares = solve(equations);
  const isInside = shares.every((share) => share >= 0) && sumOf(shares, FLOATS) <= 1;
  if (!isInside) {
    return null;
  }
  const place = [...first];
  for (const [k, edge] of edges.entries()) {
    FLOATS.addTo(place, shares[k], edge);
  }
  return place;
}

// Gauss–Jordan elimination. Each equation is its factors, and then its right side.
function solve(equations) {
  for (const [k, pivot] of equations.entries()) {
    for (const equation of equations) {
      if (equation !== pivot) {
        FLOATS.addTo(equation, -equation[k] / pivot[k], pivot);
      }
    }
  }
  return equations.map((equation, k) => equation.at(-1) / equation[k]);
}
