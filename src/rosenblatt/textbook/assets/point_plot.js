// Rows of one or two columns, each at its place. The points stay, and the boundary moves.

const KERNEL_GRID_SIZE = 64;
const GLIDE_MILLISECONDS = 350;
// A point is never put nearer to the picture's edge than this share of its size.
const EDGE_SHARE = 0.02;

// The animation frame that goes on with a glide of the boundary.
let glideFrame = null;

class PointPlot extends Plot {
  constructor(run) {
    super(run, run.points.columns);
    cancelAnimationFrame(glideFrame);
    this.layOut(this.points.view, run.floatX, run.hasPlane ? 1 : KERNEL_GRID_SIZE);
    const nodes = this.grid.nodes.map((node) => node.slice(0, this.points.columns.length));
    this.scoresAt = run.scorer(nodes);
    this.drawnScores = null;
    if (showsWidestPlane(run)) {
      this.drawWidestPlane(nodes);
    }
  }

  // The widest plane, and the two lines on which it scores the margin.
  drawWidestPlane(nodes) {
    const { plane, margin } = this.points.proof;
    const scores = nodes.map((node) => FLOATS.dot(plane, [...node, 1]));
    const lineAt = (level) => polylines(this.grid.cut(scores.map((s) => s - level)).boundary);
    this.layers.widest.setAttribute("d", lineAt(0));
    this.layers.edges.setAttribute("d", lineAt(margin) + lineAt(-margin));
  }

  show(step, glides) {
    this.markMistakes(step);
    const former = step > 0 ? this.grid.cut(this.scoresAt(step - 1)).boundary : [];
    this.layers.former.setAttribute("d", polylines(former));
    const scores = this.scoresAt(step);
    byId("caption").textContent = this.caption(step, scores);
    cancelAnimationFrame(glideFrame);
    if (glides && this.drawnScores !== null) {
      this.glide(this.drawnScores, scores, performance.now());
    } else {
      this.draw(scores);
    }
  }

  // Says why no boundary is to be seen, if none is.
  caption(step, scores) {
    const { run } = this;
    const { w, b } = run.steps[step];
    const weights = run.hasPlane ? w : run.alpha(step);
    if (weights.every(run.math.isZero)) {
      return say(run.hasPlane ? "no_line" : "no_alpha", { b: number(b) });
    }
    const isOneSided = scores.every((score) => score >= 0) || scores.every((score) => score < 0);
    return isOneSided ? words.out_of_view : "";
  }

  glide(from, to, startTime) {
    const share = (performance.now() - startTime) / GLIDE_MILLISECONDS;
    if (share >= 1) {
      this.draw(to);
      return;
    }
    // The boundary slows down as it arrives.
    this.draw(between(from, to, share * (2 - share)));
    glideFrame = requestAnimationFrame(() => this.glide(from, to, startTime));
  }

  draw(scores) {
    this.drawnScores = scores;
    const [line] = this.drawBoundary(scores);
    this.layers.normal.setAttribute("d", "");
    this.layers.normalName.textContent = "";
    if (line && this.isSquare && this.run.hasPlane) {
      this.drawNormal(line, scores);
    }
  }

  // The direction of w, as an arrow from the middle of the line.
  drawNormal([start, end], [lowerLeft, lowerRight, upperLeft]) {
    const { left, right, top, bottom } = this.box;
    const slopeAcross = (lowerRight - lowerLeft) / (right - left);
    const slopeDown = (lowerLeft - upperLeft) / (bottom - top);
    const angle = Math.atan2(slopeDown, slopeAcross);
    const walk = ([x, y], turn, length) => {
      return [x + length * Math.cos(angle + turn), y + length * Math.sin(angle + turn)];
    };
    const foot = between(start, end, 0.5);
    const tip = walk(foot, 0, 2.4 * rem());
    const head = [walk(tip, 2.7, 9), tip, walk(tip, -2.7, 9)];
    this.layers.normal.setAttribute("d", polyline([foot, tip]) + polyline(head));
    const [x, y] = walk(tip, 0, 0.7 * rem());
    this.layers.normalName.textContent = "w";
    setAttributes(this.layers.normalName, { x, y: y + 4 });
  }

  // The row under the pointer, or null. Of rows in one place, a mistake is the one meant.
  rowAt(event, step) {
    const [across, down] = pointerPixel(event);
    const wrong = new Set(this.run.mistakes(step));
    const gapTo = (i) => Math.hypot(this.pixels[i][0] - across, this.pixels[i][1] - down);
    const row = cheapest(range(this.pixels.length), (i) => gapTo(i) - (wrong.has(i) ? 0.5 : 0));
    const reach = this.radius + (event.pointerType === "touch" ? 16 : 5);
    return gapTo(row) <= reach ? row : null;
  }

  // The point under the pointer, in round numbers.
  pointAt(event) {
    const { left, right, top, bottom } = this.box;
    const [across, down] = pointerPixel(event);
    const shares = [(across - left) / (right - left), (bottom - down) / (bottom - top)];
    return range(this.points.columns.length).map((axis) => {
      const span = this.high[axis] - this.low[axis];
      const value = this.low[axis] + clamp(shares[axis], EDGE_SHARE, 1 - EDGE_SHARE) * span;
      const grain = 10 ** Math.floor(Math.log10(span / 25));
      // Fifteen digits drop what rounding adds to the product, as in 0.30000000000000004.
      return Number((Math.round(value / grain) * grain).toPrecision(15));
    });
  }

  // A view that also holds this point, so that a narrower window still shows it. It grows about
  // its centre, and only into what is in sight, so the picture does not move.
  viewWith([low, high], point) {
    const view = [[...low], [...high]];
    for (const [axis, value] of point.entries()) {
      const centre = (low[axis] + high[axis]) / 2;
      const wanted = Math.abs(value - centre) * 1.1;
      const reach = Math.min(wanted, this.high[axis] - centre);
      view[0][axis] = Math.min(low[axis], centre - reach);
      view[1][axis] = Math.max(high[axis], centre + reach);
    }
    return view;
  }
}

function showsWidestPlane(run) {
  return run.points.proof.separable && run.hasPlane && run.points.columns.length <= 2;
}

function pointerPixel(event) {
  const { left, top } = byId("frame").getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}
