// The widest plane of points that the user has moved, in floats. With a = y·(x, 1), the margin is
// the distance from 0 to the hull of the a, and the plane points to the nearest place in that hull.
const MAX_ROUNDS = 200;

// The point of a few corners' affine hull that is nearest to 0, or null if it lies outside them.
function nearestWithin([first, ...others]) {
  const edges = others.map((corner) => corner.map((value, k) => value - first[k]));
  const system = edges.map((edge) => [...edges.map((other) => dot(edge, other)), -dot(edge, first)]);
  system.forEach((pivot, k) => system.forEach((row) => row !== pivot && addTo(row, -row[k] / pivot[k], pivot)));
  const shares = system.map((row, k) => row.at(-1) / row[k]);
  const isInside = shares.every((share) => share >= 0) && sum(shares) <= 1;
  return isInside ? edges.reduce((point, edge, k) => addTo(point, shares[k], edge), [...first]) : null;
}

// As check_separability answers: `separable` is null where floats cannot tell.
function widestPlane(X, y) {
  const rows = X.map((x, i) => [...x, 1].map((value) => y[i] * value));
  const radius = Math.sqrt(Math.max(...rows.map((a) => dot(a, a))));
  let corners = [rows[0]], v = rows[0], margin;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const length = Math.hypot(...v), worst = rows.reduce((a, b) => (dot(b, v) < dot(a, v) ? b : a));
    if (length < 1e-12 * radius) return { separable: radius < 1e6 ? false : null };
    if ((margin = dot(worst, v) / length) >= length * (1 - 1e-12)) break;
    const faces = range(2 ** corners.length).map((bits) => [worst, ...corners.filter((_, k) => (bits >> k) & 1)]);
    const [face, point] = faces.filter((each) => each.length <= v.length + 1)
      .map((each) => [each, nearestWithin(each)]).filter(([, near]) => near)
      .reduce((a, b) => (Math.hypot(...b[1]) < Math.hypot(...a[1]) ? b : a));
    if (!(Math.hypot(...point) < length)) break;
    [corners, v] = [face, point];
  }
  const plane = v.map((value) => value / Math.hypot(...v));
  margin = Math.min(...rows.map((a) => dot(a, plane)));
  if (!(margin > 0)) return { separable: Math.hypot(...v) < 1e-9 && radius < 1e6 ? false : null };
  return { separable: true, plane, margin, radius, bound: (radius / margin) ** 2 * (1 + 1e-9) };
}
