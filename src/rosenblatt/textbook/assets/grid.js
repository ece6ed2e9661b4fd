// The boundary and its two sides. Scores are known at the nodes of a grid, and each cell is cut
// where they pass 0. A kernel needs many cells; for a line, the whole view is one.

class Grid {
  // The grid has `size` cells each way, from the corner `low` to the corner `high`.
  constructor(low, high, size, pixelOf) {
    const along = (axis, k) => low[axis] + ((high[axis] - low[axis]) * k) / size;
    this.size = size;
    this.nodes = [];
    for (const up of range(size + 1)) {
      for (const across of range(size + 1)) {
        this.nodes.push([along(0, across), along(1, up)]);
      }
    }
    this.pixels = this.nodes.map(pixelOf);
  }

  // The outlines of the negative and the positive side, and the pieces of the boundary.
  cut(scores) {
    const shapes = { negative: [], positive: [], boundary: [] };
    if (!scores.every(FLOATS.isZero)) {
      for (const up of range(this.size)) {
        this.cutRow(up, scores, shapes);
      }
    }
    return shapes;
  }

  cutRow(up, scores, shapes) {
    // Uncut neighbours share one rectangle, which is stretched to the right.
    let rectangle = null;
    for (const across of range(this.size)) {
      const { negative, positive, crossings } = this.cutCell(across, up, scores);
      const wholeCell = negative.length > 0 ? negative : positive;
      if (crossings.length === 0 && rectangle !== null) {
        rectangle[1] = wholeCell[1];
        rectangle[2] = wholeCell[2];
        continue;
      }
      rectangle = crossings.length === 0 ? wholeCell : null;
      if (negative.length > 0) {
        shapes.negative.push(negative);
      }
      if (positive.length > 0) {
        shapes.positive.push(positive);
      }
      for (let k = 0; k < crossings.length; k += 2) {
        shapes.boundary.push([crossings[k], crossings[k + 1]]);
      }
    }
  }

  // Walks round a cell. Each corner goes to its side's outline, and each crossing to both.
  cutCell(across, up, scores) {
    const width = this.size + 1;
    const first = up * width + across;
    const corners = [first, first + 1, first + width + 1, first + width];
    const cell = { negative: [], positive: [], crossings: [] };
    for (const [k, here] of corners.entries()) {
      const there = corners[(k + 1) % 4];
      const isPositiveHere = scores[here] >= 0;
      const isPositiveThere = scores[there] >= 0;
      const outline = isPositiveHere ? cell.positive : cell.negative;
      outline.push(this.pixels[here]);
      if (isPositiveHere !== isPositiveThere) {
        const share = scores[here] / (scores[here] - scores[there]);
        const crossing = between(this.pixels[here], this.pixels[there], share);
        cell.negative.push(crossing);
        cell.positive.push(crossing);
        cell.crossings.push(crossing);
      }
    }
    return cell;
  }
}

// The vector that lies this share of the way from one to the other.
function between(from, to, share) {
  return from.map((value, k) => value + share * (to[k] - value));
}
