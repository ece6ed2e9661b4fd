// One run of one algorithm. Step 0 is the start, and step k the state after update k.
class Run {
  constructor(data) {
    Object.assign(this, data, data.settings);
    this.similarity = kernelOf(this.kernel);
    this.last = this.b.length - 1;
    this.isDual = this.algorithm === "dual";
    this.counts = X.map(() => 0); // each row's updates, up to step `countedTo`
    this.countedTo = 0;
  }

  // A recorded run has them as bits, which take less room in the file.
  mistakes(step) {
    if (this.wrong) return this.wrong[step];
    const bits = atob(this.mistakeBits[step]);
    return range(X.length).filter((i) => bits.charCodeAt(i >> 3) & (128 >> (i & 7)));
  }

  // The rows that made an update: one, or in batch order all the mistakes before it.
  culprits(step) {
    if (step === 0) return [];
    return this.row[step] < 0 ? this.mistakes(step - 1) : [this.row[step]];
  }

  alpha(step) {
    while (this.countedTo < step) for (const i of this.culprits(++this.countedTo)) this.counts[i]++;
    while (this.countedTo > step) for (const i of this.culprits(this.countedTo--)) this.counts[i]--;
    return this.startAlpha.map((start, i) => start + this.eta * this.counts[i]);
  }

  // A function from a step to the scores of these points.
  scorer(points) {
    if (!this.kernel) return (step) => points.map((x) => dot(this.w[step], x) + this.b[step]);
    const similarities = [];
    const sums = new Float64Array(points.length);
    const summed = X.map(() => 0); // the α that `sums` stands for: a step changes few of them
    return (step) => {
      const alpha = this.alpha(step);
      alpha.forEach((value, i) => {
        if (value === summed[i]) return;
        const row = (similarities[i] ??= Float64Array.from(points, (x) => this.similarity(X[i], x)));
        const change = (value - summed[i]) * y[i];
        for (let k = 0; k < sums.length; k++) sums[k] += change * row[k];
        summed[i] = value;
      });
      if (!alpha.some(Boolean)) sums.fill(0); // rounding would leave a pattern where there is none
      return sums.map((sum) => sum + this.b[step]);
    };
  }

  losses(measure) {
    if (measure === "max") return this.worstLoss;
    return measure === "mean" ? this.loss.map((sum) => sum / X.length) : this.loss;
  }
}
