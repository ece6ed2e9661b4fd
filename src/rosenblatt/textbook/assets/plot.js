// The points and the boundary. Scores are known at the nodes of a grid, and each cell is cut where
// they pass 0. A kernel needs many cells; for a line the whole view is one.
const KERNEL_CELLS = 64;
const GLIDE_MS = 350;
const MAX_NUMBERED = 12;

const circle = ([cx, cy], r) => `M${cx - r} ${cy}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const polyline = (points) => "M" + points.map(([a, b]) => `${a.toFixed(1)} ${b.toFixed(1)}`).join("L");

function marker(sign, [cx, cy], r, ...children) {
  if (sign < 0) return svg("circle", { class: "point negative", cx, cy, r }, ...children);
  const square = { x: cx - r * 0.9, y: cy - r * 0.9, width: r * 1.8, height: r * 1.8 };
  return svg("rect", { class: "point positive", ...square }, ...children);
}

class Plot {
  constructor(run, names = columns) {
    Object.assign(this, { run, names, cells: run.kernel && names === columns ? KERNEL_CELLS : 1 });
    this.radius = rem() * (X.length <= 20 ? 0.55 : X.length <= 300 ? 0.34 : 0.2);
    if (names !== columns) return;
    this.lay(view, X);
    this.scoresAt = run.scorer(this.corners.map((node) => node.slice(0, columns.length)));
    this.showMargin();
  }

  lay(view, points) {
    this.measure(view);
    const along = (k, low, high) => low + ((high - low) * k) / this.cells;
    this.corners = range(this.cells + 1).flatMap((j) =>
      range(this.cells + 1).map((i) => [along(i, this.low[0], this.high[0]), along(j, this.low[1], this.high[1])]));
    this.nodes = this.corners.map((node) => this.place(node));
    this.places = points.map((x) => this.place(x));

    const onTop = new Map(points.map((x, i) => [String(x), y[i]]));
    const size = (i) => this.radius * (onTop.get(String(points[i])) === y[i] ? 1 : 1.6); // or it would be hidden
    const numbered = new Map();
    if (X.length <= MAX_NUMBERED) this.places.forEach((place, i) => numbered.set(String(place), [...(numbered.get(String(place)) ?? []), i]));

    const layer = (tag, id, kind) => (this[id] = svg(tag, { id, class: kind }));
    byId("plot").replaceChildren(
      layer("path", "below", "side negative"), layer("path", "above", "side positive"),
      ...this.axes(),
      layer("path", "widest", "widest"), layer("path", "edges", "widest edges"),
      layer("path", "former", "former"), layer("path", "boundary", "boundary"),
      ...X.map((x, i) => marker(y[i], this.places[i], size(i),
        svg("title", {}, `${say("row_number", { row: rowNumbers[i] })}: ${vector(x)}, ${classes[+(y[i] > 0)]}`))),
      ...[...numbered.values()].map((rows) => {
        const [x, level] = this.places[rows[0]], place = { x, y: level - 2 * this.radius - 6 };
        return svg("text", { class: "number", ...place }, rows.map((i) => rowNumbers[i]).join(", "));
      }),
      layer("path", "normal", "normal"), layer("text", "normalName", "name"),
      layer("path", "rings", "ring"), layer("path", "culprit", "culprit"), layer("text", "tag", "tag"),
    );
  }

  // Both axes get one scale where that wastes little room, so that w is square to the line.
  measure(view) {
    const { width, height } = byId("frame").getBoundingClientRect();
    const left = Math.max(3.2 * rem(), 1.4 * rem() + roomFor(ticks(view[0][1], view[1][1], height / 70)));
    this.box = { left, right: width - 8, top: 6, bottom: height - 3 * rem() };
    const room = [this.box.right - this.box.left, this.box.bottom - this.box.top];
    const units = room.map((pixels, k) => (view[1][k] - view[0][k]) / pixels);
    this.isSquare = columns.length === 2 && Math.max(...units) < 2.5 * Math.min(...units);
    const spare = room.map((pixels, k) => (this.isSquare ? (Math.max(...units) - units[k]) * pixels / 2 : 0));
    this.low = view[0].map((value, k) => value - spare[k]);
    this.high = view[1].map((value, k) => value + spare[k]);
  }

  // The widest plane, and the two lines on which it scores the margin.
  showMargin() {
    if (!proof.separable || this.run.kernel) return;
    const scores = this.corners.map((node) => dot(proof.plane, [...node.slice(0, columns.length), 1]));
    const line = (level) => this.cut(scores.map((score) => score - level)).pieces.map(polyline).join("");
    this.widest.setAttribute("d", line(0));
    this.edges.setAttribute("d", line(proof.margin) + line(-proof.margin));
  }

  pixelOf(event) {
    const { left, top } = byId("frame").getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  // The row under the pointer, or null. Of rows in one place, a mistake is the one meant.
  rowAt(event) {
    const [across, down] = this.pixelOf(event), wrong = new Set(this.run.mistakes(step));
    const gaps = this.places.map(([a, b], i) => Math.hypot(a - across, b - down) - wrong.has(i) / 2);
    const least = Math.min(...gaps);
    return least <= this.radius + (event.pointerType === "touch" ? 16 : 5) ? gaps.indexOf(least) : null;
  }

  // The point under the pointer, in round numbers.
  pointAt(event) {
    const { left, right, top, bottom } = this.box, [across, down] = this.pixelOf(event);
    return [(across - left) / (right - left), (bottom - down) / (bottom - top)].slice(0, columns.length).map((share, k) => {
      const span = this.high[k] - this.low[k], grain = 10 ** Math.floor(Math.log10(span / 25));
      return Number((Math.round((this.low[k] + clamp(share, 0.02, 0.98) * span) / grain) * grain).toPrecision(15)) + 0;
    });
  }

  place([across, up = 0]) {
    const { left, right, top, bottom } = this.box;
    const share = (value, k) => (value - this.low[k]) / (this.high[k] - this.low[k]);
    return [left + share(across, 0) * (right - left), bottom - share(up, 1) * (bottom - top)];
  }

  *axes() {
    const { left, right, top, bottom } = this.box;
    const rule = (value, d) => svg("path", { class: value ? "grid" : "grid zero", d });
    for (const value of ticks(this.low[0], this.high[0], (right - left) / 70)) {
      const [x] = this.place([value]);
      yield rule(value, `M${x} ${top}V${bottom}`);
      yield svg("text", { x, y: bottom + 1.1 * rem(), "text-anchor": "middle" }, tickLabel(value));
    }
    const title = { class: "name", "text-anchor": "middle" };
    yield svg("text", { ...title, x: (left + right) / 2, y: bottom + 2.5 * rem() }, this.names[0]);
    if (columns.length === 1) return;
    for (const value of ticks(this.low[1], this.high[1], (bottom - top) / 70, columns.length > 2 ? 1 : 0)) {
      const [, level] = this.place([0, value]);
      yield rule(value, `M${left} ${level}H${right}`);
      yield svg("text", { x: left - 6, y: level + 4, "text-anchor": "end" }, tickLabel(value));
    }
    yield svg("text", { ...title, transform: `translate(${rem()} ${(top + bottom) / 2}) rotate(-90)` }, this.names[1]);
  }

  // The two sides as outlines, and the pieces of the boundary between them.
  cut(scores) {
    const sides = [[], []], pieces = [], width = this.cells + 1;
    if (!scores.some(Boolean)) return { sides, pieces };
    for (let j = 0; j < this.cells; j++) {
      let stretch = null; // uncut neighbours share one outline
      for (let i = 0; i < this.cells; i++) {
        const first = j * width + i, corners = [first, first + 1, first + width + 1, first + width];
        const parts = [[], []], crossings = [];
        corners.forEach((here, k) => {
          const there = corners[(k + 1) % 4], [a, b] = [this.nodes[here], this.nodes[there]];
          parts[+(scores[here] >= 0)].push(a);
          if (scores[here] >= 0 === scores[there] >= 0) return;
          const share = scores[here] / (scores[here] - scores[there]);
          const crossing = [a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])];
          for (const list of [...parts, crossings]) list.push(crossing);
        });
        const uncut = crossings.length ? null : parts.find((part) => part.length);
        if (uncut && stretch) stretch.splice(1, 2, uncut[1], uncut[2]);
        else parts.forEach((part, side) => part.length && sides[side].push(part));
        stretch = uncut && (stretch ?? uncut);
        while (crossings.length) pieces.push(crossings.splice(0, 2));
      }
    }
    return { sides, pieces };
  }

  // Once a run has converged, nothing is left to point at.
  mark(step) {
    const { run } = this, isDone = step === run.updates && run.stopReason === "converged";
    const culprits = isDone ? [] : run.culprits(step);
    const rings = (rows, scale) => rows.map((i) => circle(this.places[i], this.radius * scale + 2)).join("");
    this.rings.setAttribute("d", rings(run.mistakes(step), 1.3));
    this.culprit.setAttribute("d", rings(culprits, culprits.length > 8 ? 1 : 2));
    this.label(culprits.length === 1 && X.length > MAX_NUMBERED ? culprits[0] : null);
  }

  show(step, glide) {
    const { run } = this;
    this.mark(step);
    const before = step ? this.cut(this.scoresAt(step - 1)).pieces : [];
    this.former.setAttribute("d", before.map(polyline).join(""));

    const from = this.drawn, to = this.scoresAt(step), began = performance.now();
    const isFlat = run.w && !run.w[step].some(Boolean);
    const isUniform = to.every((score) => score >= 0) || to.every((score) => score < 0);
    const hasNoAlpha = run.kernel && !run.alpha(step).some(Boolean);
    byId("caption").textContent = isFlat || hasNoAlpha
      ? say(isFlat ? "no_line" : "no_alpha", { b: number(run.b[step]) })
      : isUniform ? say("out_of_view") : "";

    cancelAnimationFrame(this.gliding);
    const advance = () => {
      const done = glide && from ? Math.min(1, (performance.now() - began) / GLIDE_MS) : 1;
      const eased = done * (2 - done);
      this.draw(done < 1 ? to.map((score, k) => from[k] + eased * (score - from[k])) : to);
      if (done < 1) this.gliding = requestAnimationFrame(advance);
    };
    advance();
  }

  draw(scores) {
    const { sides, pieces } = this.cut((this.drawn = scores));
    [this.below, this.above].forEach((side, k) => side.setAttribute("d", sides[k].map(polyline).join("")));
    this.boundary.setAttribute("d", pieces.map(polyline).join(""));
    this.arrow(this.isSquare && this.cells === 1 ? pieces[0] : null, scores);
  }

  // The direction of w, from the middle of the line.
  arrow(ends, scores) {
    this.normalName.textContent = ends ? "w" : "";
    if (!ends) return this.normal.setAttribute("d", "");
    const { left, right, top, bottom } = this.box;
    const angle = Math.atan2((scores[0] - scores[2]) / (bottom - top), (scores[1] - scores[0]) / (right - left));
    const go = ([a, b], turn, length) => [a + length * Math.cos(angle + turn), b + length * Math.sin(angle + turn)];
    const foot = [(ends[0][0] + ends[1][0]) / 2, (ends[0][1] + ends[1][1]) / 2], tip = go(foot, 0, 2.4 * rem());
    this.normal.setAttribute("d", polyline([foot, tip]) + polyline([go(tip, 2.7, 9), tip, go(tip, -2.7, 9)]));
    const [x, level] = go(tip, 0, 0.7 * rem());
    fill(this.normalName, { x, y: level + 4, "text-anchor": "middle" }, []);
  }

  label(row) {
    this.tag.textContent = row === null ? "" : say("row_number", { row: rowNumbers[row] });
    if (row === null) return;
    const [x, level] = this.places[row], gap = 2 * this.radius + 9;
    const onLeft = x > this.box.right - 6 * rem();
    fill(this.tag, { x: onLeft ? x - gap : x + gap, y: level + 5, "text-anchor": onLeft ? "end" : "start" }, []);
  }
}

function showLegend(run) {
  const entry = (shape, text) => html("li", {}, svg("svg", { width: 22, height: 20 }, shape), text);
  const stroke = (kind, d) => svg("path", { class: kind, d });
  const target = (sign) => (run.algorithm === "delta" ? `t = ${+(sign > 0)}` : `y = ${signed(sign)}`);
  byId("legend").replaceChildren(
    ...[1, -1].map((sign) => entry(marker(sign, [11, 10], 6), `${classes[+(sign > 0)]} (${target(sign)})`)),
    entry(stroke("boundary", "M2 10H20"), words.now),
    ...(columns.length > 2 ? [] : [entry(stroke("former", "M2 10H20"), words.before)]),
    ...(columns.length > 2 || run.kernel ? [] : [entry(stroke("widest", "M2 10H20"), words.widest_plane)]),
    entry(stroke("culprit", circle([11, 10], 7)), words.in_error),
    entry(stroke("ring", circle([11, 10], 6)), words.wrong_now),
  );
}
