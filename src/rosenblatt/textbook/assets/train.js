// The book's three forms again, for a page without Python. Each sum is taken in Python's order, so
// the updates are the same to the bit. `o` holds the settings, as build.py writes them.
const MAX_WORK = 1e8; // multiply-adds in one run: a fraction of a second
const MAX_WORK_IN_A_DRAG = 2e5;

function kernelOf(kernel) {
  if (!kernel) return dot;
  const { kind, gamma, coef0, degree } = kernel;
  if (kind === "rbf") return (a, b) => Math.exp(Math.max(dot(a, b) * -2 + (dot(a, a) + dot(b, b)), 0) * -gamma);
  const bits = [...degree.toString(2)];
  return (a, b) => {
    const base = dot(a, b) * gamma + coef0;
    return bits.reduce((power, bit) => (+bit ? power * power * base : power * power), 1);
  };
}

function addTo(total, step, values) {
  for (let k = 0; k < total.length; k++) total[k] += step * values[k];
  return total;
}
// Σ steps[i]·rowOf(i)
const weighted = (steps, rowOf, size) =>
  steps.reduce((total, step, i) => (step ? addTo(total, step, rowOf(i)) : total), new Float64Array(size));

// The primal form and the delta rule, which differ only at a score of exactly 0.
function planeForm(X, y, o, w, b) {
  const rate = +o.hasIntercept, total = (steps) => weighted(steps, (i) => X[i], w.length);
  return {
    cost: w.length,
    state: () => [...w, b],
    weights: () => [[...w], b],
    score: (i) => dot(w, X[i]) + b,
    isWrong: o.algorithm === "delta"
      ? (i, score) => (score === 0 ? o.activation === "step" : score > 0) !== y[i] > 0
      : (i, score) => y[i] * score <= o.margin,
    update(i) {
      addTo(w, o.eta * y[i], X[i]);
      b += o.eta * y[i] * rate;
      return rate || X[i].some(Boolean);
    },
    updateAll(errors) {
      const change = total(errors), shift = o.eta * sum(errors) * rate;
      addTo(w, o.eta, change);
      b += shift;
      return shift || change.some(Boolean);
    },
    confirm: () => true,
  };
}

function dualForm(X, y, o, alpha, b) {
  const similarity = kernelOf(o.kernel), rows = [];
  const gram = (i) => (rows[i] ??= Float64Array.from(X, (x) => similarity(X[i], x)));
  const signed = () => alpha.map((a, i) => a * y[i]), plane = () => [...weighted(signed(), (i) => X[i], X[0].length)];
  const sums = weighted(signed(), gram, X.length);
  return {
    cost: X.length,
    state: () => sums.map((value) => value + b),
    weights: () => [o.kernel ? null : plane(), b, alpha],
    score: (i) => sums[i] + b,
    isWrong: (i, score) => y[i] * score <= 0,
    update(i) {
      alpha[i] += o.eta;
      b += o.eta * y[i];
      return addTo(sums, o.eta * y[i], gram(i));
    },
    updateAll(errors) {
      addTo(alpha, o.eta, errors.map(Math.abs));
      b += o.eta * sum(errors);
      return addTo(sums, o.eta, weighted(errors, gram, X.length));
    },
    // The running sums drift, so a clean epoch is checked afresh. A row that fails becomes a mistake.
    confirm() {
      const w = plane(), fresh = o.kernel ? weighted(signed(), gram, X.length) : X.map((x) => dot(w, x));
      const wrong = range(X.length).filter((i) => y[i] * (fresh[i] + b) <= 0);
      for (const i of wrong) sums[i] = -b;
      return !wrong.length;
    },
  };
}

// A run, in the shape in which build.py gives a recorded one.
function train(X, y, o, isDragging = false) {
  const isDual = o.algorithm === "dual", rows = range(X.length), random = new Twister(o.seed);
  const startOf = (value, k) => (value === "random" ? random.uniform() : (value[k] ?? value) + 0);
  const start = range(isDual ? X.length : X[0].length).map((k) => startOf(o.start, k));
  const form = (isDual ? dualForm : planeForm)(X, y, o, [...start], startOf(o.startIntercept, 0));
  const seed = 1 + random.below(2 ** 31 - 2), shuffle = shuffler(seed), chooser = new Twister(seed);
  const run = new Recorder(form, y, o, isDual ? start : null);

  const visit = (i) => {
    const score = run.scoreOf(i), isWrong = form.isWrong(i, score);
    if (isWrong && form.update(i)) run.add(i, score);
    return isWrong;
  };
  // Each returns whether it met a mistake.
  const epoch = {
    cyclic: () => rows.reduce((met, i) => visit(i) || met, false),
    shuffle: () => shuffle(rows) && epoch.cyclic(),
    given: () => (run.epochs > 1 ? epoch.cyclic() : o.given.every((i) => visit(i) || run.stop("no_mistake", i))),
    random_mistake: (wrong = run.mistakes()) => wrong.length > 0 && visit(wrong[chooser.below(wrong.length)]),
    batch(wrong = new Set(run.mistakes())) {
      if (wrong.size && form.updateAll(y.map((sign, i) => (wrong.has(i) ? sign : 0)))) run.add(-1, null);
      return wrong.size > 0;
    },
  };
  const canCycle = ["cyclic", "given", "batch"].includes(o.order) && ["last", "pocket"].includes(o.keep);
  const seen = new Set(), text = new TextDecoder("latin1");
  const isRepeated = () => seen.size === seen.add(text.decode(Float64Array.from(form.state()))).size;
  return run.until(() => {
    if (canCycle && (run.epochs || o.order !== "given") && isRepeated()) return "cycle";
    if (run.epochs === o.maxEpochs) return "max_iter";
    if (run.work > MAX_WORK) return "too_long";
    if (isDragging && run.work > MAX_WORK_IN_A_DRAG) return "dragging";
    run.epochs++;
    return epoch[o.order]() || (!form.confirm() && epoch[o.order]()) ? null : "converged";
  });
}

// Keeps the first steps of a run, and how it ended.
class Recorder {
  constructor(form, y, settings, startAlpha) {
    Object.assign(this, { form, y, settings, epochs: 0, updates: -1, work: 0 });
    this.steps = { startAlpha, epoch: [], row: [], cause: [], w: [], b: [], loss: [], worstLoss: [], wrong: [], mistakeCount: [] };
  }

  scoreOf(i) {
    const score = this.form.score(i);
    this.work += 4;
    return Number.isFinite(score) ? score : this.stop("overflow");
  }

  mistakes() {
    return range(this.y.length).filter((i) => this.form.isWrong(i, this.scoreOf(i)));
  }

  add(row, cause) {
    this.work += this.form.cost * (row < 0 ? this.y.length : 1);
    if (this.updates < Math.min(limits.updates, limits.verdicts / this.y.length)) {
      const wrong = this.mistakes(), [w, b] = this.form.weights();
      const terms = wrong.map((i) => (this.settings.algorithm === "delta" ? 0.5 : -this.y[i] * this.form.score(i) + 0));
      const losses = { loss: sum(terms), worstLoss: wrong.length && Math.max(...terms), mistakeCount: wrong.length };
      const step = { epoch: this.epochs, row, cause, w, b, wrong, ...losses };
      for (const name in step) this.steps[name].push(step[name]);
    }
    this.updates++;
  }

  stop(reason, row) {
    throw { stopReason: reason, stopRow: row, stopScore: row === undefined ? null : this.form.score(row) };
  }

  until(nextEpoch) {
    const end = {};
    try {
      this.add(-1, null);
      while (!(end.stopReason = nextEpoch()));
    } catch (stop) {
      if (!stop.stopReason) throw stop;
      Object.assign(end, stop);
    }
    const { steps, settings, epochs, updates } = this, [finalW, finalB, finalAlpha] = this.form.weights();
    return { settings, ...steps, w: finalW && steps.w, epochs, updates, finalW, finalB, finalAlpha, ...end };
  }
}
