// What both kinds of picture draw: the axes, the points, the boundary and the marks on mistakes.

// Of more points, only the one that made the update is named.
const MAX_NUMBERED = 12;
const PIXELS_A_TICK = 70;

function radiusOfPoints(count) {
  if (count <= 20) {
    return 0.55 * rem();
  }
  return (count <= 300 ? 0.34 : 0.2) * rem();
}

class Plot {
  constructor(run, axisNames) {
    this.run = run;
    this.points = run.points;
    this.axisNames = axisNames;
    this.radius = radiusOfPoints(run.X.length);
    this.layers = {};
  }

  // Draws all that stays while the boundary moves. `view` is two corners that must be in sight.
  layOut(view, positions, gridSize) {
    this.measure(view);
    this.grid = new Grid(this.low, this.high, gridSize, (node) => this.pixelOf(node));
    this.pixels = positions.map((position) => this.pixelOf(position));
    byId("plot").replaceChildren(
      this.layer("path", "below", "side negative"),
      this.layer("path", "above", "side positive"),
      ...this.horizontalAxis(),
      ...this.verticalAxis(),
      this.layer("path", "widest", "widest"),
      this.layer("path", "edges", "widest edges"),
      this.layer("path", "former", formerClass(this.run)),
      this.layer("path", "boundary", "boundary"),
      ...this.markers(),
      ...this.rowLabels(),
      this.layer("path", "normal", "normal"),
      this.layer("text", "normalName", "name"),
      this.layer("path", "rings", "ring"),
      this.layer("path", "culprit", "culprit"),
      this.layer("text", "tag", "tag"),
    );
  }

  layer(tag, id, kind) {
    this.layers[id] = svg(tag, { id, class: kind });
    return this.layers[id];
  }

  // Both axes get one scale where that wastes little room, so that w is square to the line.
  measure([low, high]) {
    const { width, height } = byId("frame").getBoundingClientRect();
    const labelRoom = roomFor(ticks(low[1], high[1], height / PIXELS_A_TICK));
    const left = Math.max(3.2 * rem(), 1.4 * rem() + labelRoom);
    this.box = { left, right: width - 8, top: 6, bottom: height - 3 * rem() };

    const sizes = [this.box.right - this.box.left, this.box.bottom - this.box.top];
    const unitsAPixel = sizes.map((size, axis) => (high[axis] - low[axis]) / size);
    const coarsest = Math.max(...unitsAPixel);
    this.isSquare = this.points.columns.length === 2 && coarsest < 2.5 * Math.min(...unitsAPixel);
    const spare = sizes.map((size, axis) => {
      return this.isSquare ? ((coarsest - unitsAPixel[axis]) * size) / 2 : 0;
    });
    this.low = low.map((value, axis) => value - spare[axis]);
    this.high = high.map((value, axis) => value + spare[axis]);
  }

  pixelOf([across, up = 0]) {
    const { left, right, top, bottom } = this.box;
    const share = (value, axis) => (value - this.low[axis]) / (this.high[axis] - this.low[axis]);
    return [left + share(across, 0) * (right - left), bottom - share(up, 1) * (bottom - top)];
  }

  *horizontalAxis() {
    const { left, right, top, bottom } = this.box;
    for (const value of ticks(this.low[0], this.high[0], (right - left) / PIXELS_A_TICK)) {
      const [x] = this.pixelOf([value]);
      yield gridLine(value, `M${x} ${top}V${bottom}`);
      yield svg("text", { x, y: bottom + 1.1 * rem(), "text-anchor": "middle" }, tickLabel(value));
    }
    const place = { x: (left + right) / 2, y: bottom + 2.5 * rem() };
    yield svg("text", { class: "name", ...place }, this.axisNames[0]);
  }

  *verticalAxis() {
    const { left, right, top, bottom } = this.box;
    const columnCount = this.points.columns.length;
    if (columnCount === 1) {
      return;
    }
    // With over two columns this axis counts rows, so its ticks are whole.
    const leastGap = columnCount > 2 ? 1 : 0;
    const count = (bottom - top) / PIXELS_A_TICK;
    for (const value of ticks(this.low[1], this.high[1], count, leastGap)) {
      const [, y] = this.pixelOf([0, value]);
      yield gridLine(value, `M${left} ${y}H${right}`);
      yield svg("text", { x: left - 6, y: y + 4, "text-anchor": "end" }, tickLabel(value));
    }
    const transform = `translate(${rem()} ${(top + bottom) / 2}) rotate(-90)`;
    yield svg("text", { class: "name", transform }, this.axisNames[1]);
  }

  *markers() {
    const { y, rowNumbers } = this.points;
    const signOnTop = new Map(this.pixels.map((pixel, i) => [String(pixel), y[i]]));
    for (const [i, pixel] of this.pixels.entries()) {
      // A point under one of the other class is drawn larger, or it would be hidden.
      const scale = signOnTop.get(String(pixel)) === y[i] ? 1 : 1.6;
      const name = say("row_number", { row: rowNumbers[i] });
      const title = `${name}: ${vector(this.run.X[i])}, ${className(this.points, y[i])}`;
      yield marker(y[i], pixel, scale * this.radius, svg("title", {}, title));
    }
  }

  // Rows in one place share a label.
  *rowLabels() {
    if (this.pixels.length > MAX_NUMBERED) {
      return;
    }
    const places = this.pixels.map(String);
    for (const place of new Set(places)) {
      const numbers = this.points.rowNumbers.filter((_, i) => places[i] === place);
      const [x, y] = this.pixels[places.indexOf(place)];
      yield svg("text", { class: "number", x, y: y - 2 * this.radius - 6 }, numbers.join(", "));
    }
  }

  // Draws the boundary and its sides from the scores of the grid's nodes. Returns its pieces.
  drawBoundary(scores) {
    const { negative, positive, boundary } = this.grid.cut(scores);
    this.layers.below.setAttribute("d", polylines(negative));
    this.layers.above.setAttribute("d", polylines(positive));
    this.layers.boundary.setAttribute("d", polylines(boundary));
    return boundary;
  }

  markMistakes(step) {
    const { run } = this;
    // Once a run has converged, nothing is left to point at.
    const isDone = step === run.record.updates && run.record.stopReason === "converged";
    const culprits = isDone ? [] : run.culprits(step);
    this.layers.rings.setAttribute("d", this.rings(run.mistakes(step), 1.3));
    this.layers.culprit.setAttribute("d", this.rings(culprits, culprits.length > 8 ? 1 : 2));
    this.layers.tag.textContent = "";
    if (culprits.length === 1 && this.pixels.length > MAX_NUMBERED) {
      this.tagRow(culprits[0]);
    }
  }

  rings(rows, scale) {
    return rows.map((i) => circle(this.pixels[i], this.radius * scale + 2)).join("");
  }

  tagRow(row) {
    const [x, y] = this.pixels[row];
    const gap = 2 * this.radius + 9;
    const isNearRight = x > this.box.right - 6 * rem();
    this.layers.tag.textContent = say("row_number", { row: this.points.rowNumbers[row] });
    setAttributes(this.layers.tag, {
      x: isNearRight ? x - gap : x + gap,
      y: y + 5,
      "text-anchor": isNearRight ? "end" : "start",
    });
  }
}

// The style of the boundary before the update.
function formerClass(run) {
  return run.hasPlane ? "former" : "former curved";
}

function className(points, sign) {
  return points.classes[sign > 0 ? 1 : 0];
}
