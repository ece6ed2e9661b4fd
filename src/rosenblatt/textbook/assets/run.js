// One run, as the page shows it. Step 0 is the start, and step k the state after update k.

class Run {
  constructor(points, settings, record) {
    this.points = points;
    this.settings = settings;
    this.record = record;
    this.steps = record.steps;
    this.lastStep = record.steps.length - 1;
    this.isDual = settings.algorithm === "dual";
    this.isDelta = settings.algorithm === "delta";
    this.hasPlane = settings.kernel === null;

    // The working is shown in the run's own numbers, and the picture is drawn from floats.
    this.math = record.isExact ? EXACT : FLOATS;
    this.X = matrixOf(points.cells, this.math);
    this.floatX = matrixOf(points.cells, FLOATS);
    this.eta = this.math.of(settings.eta);
    this.margin = marginOf(settings, this.math);

    // How often each row was updated on, up to the step `countedTo`.
    this.updateCounts = points.y.map(() => 0);
    this.countedTo = 0;
  }

  // The rows that are mistakes after a step. Python gives them as bits, which take less room.
  mistakes(step) {
    const { wrong, mistakeBits } = this.steps[step];
    if (wrong) {
      return wrong;
    }
    const bytes = atob(mistakeBits);
    return range(this.X.length).filter((i) => bytes.charCodeAt(i >> 3) & (128 >> (i & 7)));
  }

  // The rows that made an update: one, or in batch order all the mistakes before it.
  culprits(step) {
    if (step === 0) {
      return [];
    }
    const { row } = this.steps[step];
    return row === NO_ROW ? this.mistakes(step - 1) : [row];
  }

  // Keeping α for every step would take too much room, so it is counted from the last one asked.
  alpha(step) {
    while (this.countedTo < step) {
      this.countedTo += 1;
      this.countUpdate(this.countedTo, 1);
    }
    while (this.countedTo > step) {
      this.countUpdate(this.countedTo, -1);
      this.countedTo -= 1;
    }
    const { math } = this;
    return this.record.startAlpha.map((start, i) => {
      return math.add(start, math.multiply(this.eta, math.of(this.updateCounts[i])));
    });
  }

  countUpdate(step, change) {
    for (const i of this.culprits(step)) {
      this.updateCounts[i] += change;
    }
  }

  // A function from a step to the scores of these places, in floats.
  scorer(places) {
    if (!this.hasPlane) {
      return this.kernelScorer(places);
    }
    return (step) => {
      const w = this.steps[step].w.map(this.math.toFloat);
      const b = this.math.toFloat(this.steps[step].b);
      return places.map((x) => FLOATS.dot(w, x) + b);
    };
  }

  // A step changes few entries of α, so the sums of the step before are only corrected.
  kernelScorer(places) {
    const kernel = kernelOf(this.settings.kernel, FLOATS);
    const kernelRows = [];
    const sums = places.map(() => 0);
    let summedAlpha = this.X.map(() => 0);
    return (step) => {
      const alpha = this.alpha(step).map(this.math.toFloat);
      for (const [i, x] of this.floatX.entries()) {
        if (alpha[i] !== summedAlpha[i]) {
          kernelRows[i] ??= places.map((place) => kernel(x, place));
          FLOATS.addTo(sums, (alpha[i] - summedAlpha[i]) * this.points.y[i], kernelRows[i]);
        }
      }
      summedAlpha = alpha;
      if (alpha.every(FLOATS.isZero)) {
        // Rounding would leave a pattern where there is none.
        sums.fill(0);
      }
      const b = this.math.toFloat(this.steps[step].b);
      return sums.map((sum) => sum + b);
    };
  }

  // The loss after each step, in floats: its "sum", its "mean" or its "max".
  losses(measure) {
    const divisor = measure === "mean" ? this.X.length : 1;
    return this.steps.map(({ loss, worstLoss }) => {
      return this.math.toFloat(measure === "max" ? worstLoss : loss) / divisor;
    });
  }
}
