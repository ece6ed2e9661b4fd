// The epochs of one run: the order of the rows, and when to stop.

// Work is counted roughly, in multiply-adds.
const WORK_OF_A_SCORE = 4;
// Seeds are drawn below this, as in learning/epochs.py.
const SEED_LIMIT = 2 ** 31 - 1;
// What stands for the row of a batch update, and of the start.
const NO_ROW = -1;

// The number of entries of the start, which is α in the dual form and else w.
function sizeOfStart(points, algorithm) {
  return algorithm === "dual" ? points.cells.length : points.cells[0].length;
}

// A start is one number, a number for each entry, or "random".
function startingValues(start, size, random, math) {
  if (Array.isArray(start)) {
    return start.map(math.of);
  }
  return range(size).map(() => math.of(start === "random" ? random.uniform() : start));
}

// `settings` are as `settings_record` in page.py writes them. The constructor and the methods
// throw an Overflow if a number outgrows `math`.
class Training {
  constructor(points, settings, math, maxWork) {
    this.y = points.y;
    this.settings = settings;
    this.math = math;
    this.maxWork = maxWork;

    // The draws are made in Python's order.
    const random = new Twister(settings.seed);
    const size = sizeOfStart(points, settings.algorithm);
    const start = startingValues(settings.start, size, random, math);
    const [b] = startingValues(settings.startIntercept, 1, random, math);
    const seed = 1 + random.below(SEED_LIMIT - 1);
    this.shuffler = new Shuffler(seed);
    this.chooser = new Twister(seed);

    const Form = FORMS[settings.algorithm];
    this.form = new Form(matrixOf(points.cells, math), points.y, settings, math, start, b);
    this.rowOrder = range(points.y.length);
    this.seenStates = new Set();
    this.epoch = 0;
    this.work = 0;
    this.hasMetMistake = false;
    this.stopReason = null;
    // A row of a given order that was no mistake when its turn came, with its score.
    this.refused = null;
  }

  // Yields after each update: its row and that row's score before it, or the rows of a batch.
  // When it has no more, `stopReason` says why.
  *updates() {
    while (this.stopReason === null) {
      this.stopReason = this.reasonNotToGoOn();
      if (this.stopReason === null) {
        yield* this.nextEpoch();
      }
    }
  }

  score(i) {
    this.work += WORK_OF_A_SCORE;
    return checked(this.form.score(i), this.math);
  }

  mistakes() {
    return range(this.y.length).filter((i) => this.form.isMistake(i, this.score(i)));
  }

  reasonNotToGoOn() {
    if (this.canCycle() && this.isRepeatedState()) {
      return "cycle";
    }
    if (this.epoch === this.settings.maxEpochs) {
      return "max_iter";
    }
    return this.work > this.maxWork ? "too_long" : null;
  }

  // A repeated state proves a cycle only if the same state always has the same future.
  canCycle() {
    const { order, keep } = this.settings;
    const isGivenEpoch = order === "given" && this.epoch === 0;
    const isRandom = order === "shuffle" || order === "random_mistake";
    return !isGivenEpoch && !isRandom && (keep === "last" || keep === "pocket");
  }

  isRepeatedState() {
    const key = this.math.key(this.form.state());
    const isRepeated = this.seenStates.has(key);
    this.seenStates.add(key);
    return isRepeated;
  }

  *nextEpoch() {
    this.epoch += 1;
    this.hasMetMistake = false;
    yield* this.pass();
    if (!this.hasMetMistake && !this.refused && !this.form.confirmClean()) {
      // The form has found mistakes after all. They count towards the same epoch.
      yield* this.pass();
    }
    if (this.refused) {
      this.stopReason = "no_mistake";
    } else if (!this.hasMetMistake) {
      this.stopReason = "converged";
    }
  }

  pass() {
    const { order } = this.settings;
    if (order === "batch") {
      return this.updateOnAllMistakes();
    }
    if (order === "random_mistake") {
      const wrong = this.mistakes();
      return this.visit(wrong.length > 0 ? [wrong[this.chooser.below(wrong.length)]] : []);
    }
    if (order === "given" && this.epoch === 1) {
      return this.visitGivenRows();
    }
    if (order === "shuffle") {
      this.shuffler.shuffle(this.rowOrder);
    }
    return this.visit(this.rowOrder);
  }

  *visit(rows) {
    for (const row of rows) {
      const score = this.score(row);
      if (!this.form.isMistake(row, score)) {
        continue;
      }
      this.hasMetMistake = true;
      this.work += this.form.workOfAnUpdate;
      if (this.form.update(row)) {
        yield { row, score, batch: null };
      }
    }
  }

  *visitGivenRows() {
    for (const row of this.settings.given) {
      const score = this.score(row);
      if (!this.form.isMistake(row, score)) {
        this.refused = { row, score };
        return;
      }
      yield* this.visit([row]);
    }
  }

  *updateOnAllMistakes() {
    const wrong = this.mistakes();
    if (wrong.length === 0) {
      return;
    }
    this.hasMetMistake = true;
    this.work += this.form.workOfAnUpdate * this.y.length;
    const errors = this.y.map(() => this.math.zero);
    for (const i of wrong) {
      errors[i] = this.math.of(this.y[i]);
    }
    if (this.form.updateAll(errors)) {
      yield { row: NO_ROW, score: null, batch: wrong };
    }
  }
}
