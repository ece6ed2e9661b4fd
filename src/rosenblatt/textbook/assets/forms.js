// The book's three forms again, for a page without Python. Each sum is taken in Python's order, so
// in floats the updates are the same to the bit.

// A number has outgrown its arithmetic.
class Overflow extends Error {}

function checked(value, math) {
  if (!math.fits(value)) {
    throw new Overflow();
  }
  return value;
}

// Only the primal form asks for a margin. The setting is kept while another form is chosen.
function marginOf(settings, math) {
  return settings.algorithm === "primal" ? math.of(settings.margin) : math.zero;
}

// The function K(x, z). Without a kernel it is the dot product.
function kernelOf(kernel, math) {
  if (kernel === null) {
    return math.dot;
  }
  const gamma = math.of(kernel.gamma);
  if (kernel.kind === "rbf") {
    // Its values are not rational, so it is only ever used with floats.
    return (x, z) => {
      const squaredDistance = math.dot(x, z) * -2 + (math.dot(x, x) + math.dot(z, z));
      return Math.exp(Math.max(squaredDistance, 0) * -gamma);
    };
  }
  const coef0 = math.of(kernel.coef0);
  const bitsOfDegree = kernel.degree.toString(2);
  return (x, z) => {
    const base = math.add(math.multiply(math.dot(x, z), gamma), coef0);
    let power = math.one;
    for (const bit of bitsOfDegree) {
      power = math.multiply(power, power);
      if (bit === "1") {
        power = math.multiply(power, base);
      }
    }
    return power;
  };
}

// A row is a mistake when y·(w·x + b) ≤ margin. Then w ← w + η·y·x, and b ← b + η·y.
class PrimalForm {
  constructor(X, y, settings, math, w, b) {
    this.X = X;
    this.y = y;
    this.math = math;
    this.eta = math.of(settings.eta);
    this.margin = marginOf(settings, math);
    this.hasIntercept = settings.hasIntercept;
    this.w = w;
    this.b = b;
    this.workOfAnUpdate = w.length;
  }

  score(i) {
    return this.math.add(this.math.dot(this.w, this.X[i]), this.b);
  }

  isMistake(i, score) {
    return this.math.compare(this.math.signed(this.y[i], score), this.margin) <= 0;
  }

  // A mistake's term of the loss.
  loss(i, score) {
    return this.math.signed(-this.y[i], score);
  }

  // Returns whether anything moved.
  update(i) {
    const { math } = this;
    const step = math.signed(this.y[i], this.eta);
    math.addTo(this.w, step, this.X[i]);
    if (this.hasIntercept) {
      this.b = math.add(this.b, step);
    }
    return this.hasIntercept || !this.X[i].every(math.isZero);
  }

  // One update from the sum of the errors, which are y for a mistake and else 0.
  updateAll(errors) {
    const { math } = this;
    const direction = weightedSum(errors, (i) => this.X[i], this.w.length, math);
    const shift = this.hasIntercept ? math.multiply(this.eta, sumOf(errors, math)) : math.zero;
    math.addTo(this.w, this.eta, direction);
    this.b = math.add(this.b, shift);
    return !math.isZero(shift) || !direction.every(math.isZero);
  }

  // Scores are always worked afresh here, so an epoch without mistakes needs no second look.
  confirmClean() {
    return true;
  }

  // All that decides the next epoch. If it repeats, the run cycles.
  state() {
    return [...this.w, this.b];
  }

  weights() {
    return { w: [...this.w], b: this.b, alpha: null };
  }
}

// A row is a mistake when f(w·x + b) ≠ t. The update is that of the primal form.
class DeltaRule extends PrimalForm {
  constructor(X, y, settings, math, w, b) {
    super(X, y, settings, math, w, b);
    this.isZeroPositive = settings.activation === "step";
  }

  isMistake(i, score) {
    const side = this.math.compare(score, this.math.zero);
    const predictsPositive = side === 0 ? this.isZeroPositive : side > 0;
    const isPositive = this.y[i] > 0;
    return predictsPositive !== isPositive;
  }

  // ½·(t − f)² is the same for every mistake.
  loss() {
    return this.math.of(0.5);
  }
}

// A row is a mistake when y·(Σ α_j·y_j·K(x_j, x) + b) ≤ 0. Then α_i ← α_i + η, and b ← b + η·y.
class DualForm {
  constructor(X, y, settings, math, alpha, b) {
    this.X = X;
    this.y = y;
    this.math = math;
    this.eta = math.of(settings.eta);
    this.isLinear = settings.kernel === null;
    this.kernel = kernelOf(settings.kernel, math);
    this.alpha = alpha;
    this.b = b;
    this.workOfAnUpdate = X.length;
    this.gramRows = [];
    // Each row's Σ α_j·y_j·K(x_j, x), which the updates keep up to date.
    this.sums = this.sumOfGramRows(this.signedAlpha());
  }

  score(i) {
    return this.math.add(this.sums[i], this.b);
  }

  isMistake(i, score) {
    return this.math.compare(this.math.signed(this.y[i], score), this.math.zero) <= 0;
  }

  loss(i, score) {
    return this.math.signed(-this.y[i], score);
  }

  update(i) {
    const { math } = this;
    const step = math.signed(this.y[i], this.eta);
    math.addTo(this.sums, step, this.gramRow(i));
    this.alpha[i] = math.add(this.alpha[i], this.eta);
    this.b = math.add(this.b, step);
    return true;
  }

  updateAll(errors) {
    const { math } = this;
    const unsignedErrors = errors.map((error, i) => math.signed(this.y[i], error));
    math.addTo(this.sums, this.eta, this.sumOfGramRows(errors));
    math.addTo(this.alpha, this.eta, unsignedErrors);
    this.b = math.add(this.b, math.multiply(this.eta, sumOf(errors, math)));
    return true;
  }

  // Rounding makes the sums drift, so an epoch without mistakes is checked with fresh ones. A row
  // that fails is given a score of 0, which makes it a mistake.
  confirmClean() {
    const { math } = this;
    const { w } = this.weights();
    const fresh = w ? this.X.map((x) => math.dot(w, x)) : this.sumOfGramRows(this.signedAlpha());
    const wrong = range(this.X.length).filter((i) => this.isMistake(i, math.add(fresh[i], this.b)));
    for (const i of wrong) {
      this.sums[i] = math.signed(-1, this.b);
    }
    return wrong.length === 0;
  }

  // The scores stand for the state, since α only grows and so never repeats.
  state() {
    return this.sums.map((_, i) => this.score(i));
  }

  // With a kernel there is no w.
  weights() {
    const { X, math } = this;
    const w = this.isLinear
      ? weightedSum(this.signedAlpha(), (i) => X[i], X[0].length, math)
      : null;
    return { w, b: this.b, alpha: [...this.alpha] };
  }

  signedAlpha() {
    return this.alpha.map((value, i) => this.math.signed(this.y[i], value));
  }

  gramRow(i) {
    this.gramRows[i] ??= this.X.map((x) => checked(this.kernel(this.X[i], x), this.math));
    return this.gramRows[i];
  }

  sumOfGramRows(factors) {
    return weightedSum(factors, (i) => this.gramRow(i), this.X.length, this.math);
  }
}

const FORMS = { primal: PrimalForm, dual: DualForm, delta: DeltaRule };
