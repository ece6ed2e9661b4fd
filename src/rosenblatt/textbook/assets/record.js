// Making the record of a run, in the shape in which page.py gives one that Python made.

// Each of these takes a fraction of a second.
const MAX_WORK = { floats: 1e8, exact: 3e6 };
// These leave a drag smooth.
const MAX_WORK_IN_A_DRAG = { floats: 2e5, exact: 2e4 };
const MAX_EXACT_ROWS = 200;

const hasExactValues = (settings) => settings.kernel?.kind !== "rbf";

// Trains exactly if that is wanted and the run is small, and else in floats. Returns null if even
// the starting point overflows.
function recordRun(points, settings, isDragging = false) {
  const maxWork = isDragging ? MAX_WORK_IN_A_DRAG : MAX_WORK;
  const canBeExact = hasExactValues(settings) && points.y.length <= MAX_EXACT_ROWS;
  if (settings.exact && canBeExact) {
    const record = recordIn(EXACT, points, settings, maxWork.exact, isDragging);
    if (record && !["too_long", "overflow"].includes(record.stopReason)) {
      return record;
    }
  }
  const record = recordIn(FLOATS, points, settings, maxWork.floats, isDragging);
  if (record && canBeExact && !isDragging) {
    record.rounding = findRounding(points, settings);
  }
  return record;
}

function recordIn(math, points, settings, maxWork, isDragging) {
  const maxSteps = Math.min(limits.updates, limits.verdicts / points.y.length);
  const record = { isExact: math === EXACT, steps: [], updates: 0, rounding: null };
  let training;
  try {
    training = new Training(points, settings, math, maxWork);
    record.startAlpha = training.form.weights().alpha;
    record.steps.push(stepOf(training, { row: NO_ROW, score: null }));
    for (const update of training.updates()) {
      if (record.updates < maxSteps) {
        record.steps.push(stepOf(training, update));
      }
      record.updates += 1;
    }
    const isPutOff = isDragging && training.stopReason === "too_long";
    record.stopReason = isPutOff ? "dragging" : training.stopReason;
  } catch (error) {
    if (!(error instanceof Overflow)) {
      throw error;
    }
    record.stopReason = "overflow";
  }
  if (record.steps.length === 0) {
    return null;
  }
  record.epochs = training.epoch;
  record.refused = training.refused;
  record.final = training.form.weights();
  return record;
}

// A line of the book's table, for the state just after an update.
function stepOf(training, update) {
  const { form, math } = training;
  const wrong = training.mistakes();
  const terms = wrong.map((i) => form.loss(i, form.score(i)));
  const larger = (a, b) => (math.compare(a, b) < 0 ? b : a);
  const { w, b } = form.weights();
  return {
    epoch: training.epoch,
    row: update.row,
    score: update.score,
    w,
    b,
    loss: sumOf(terms, math),
    worstLoss: terms.reduce(larger, terms[0] ?? math.zero),
    mistakeCount: wrong.length,
    wrong,
  };
}

// Python's record has its numbers as they are written, and its steps by column to save room.
function readRecord(written) {
  const math = written.isExact ? EXACT : FLOATS;
  const read = (value) => (value === null ? null : math.of(value));
  const readAll = (values) => values?.map(math.of) ?? null;
  const { steps, final } = written;
  return {
    ...written,
    startAlpha: readAll(written.startAlpha),
    final: { w: readAll(final.w), b: read(final.b), alpha: readAll(final.alpha) },
    steps: range(steps.b.length).map((k) => ({
      epoch: steps.epoch[k],
      row: steps.row[k],
      score: read(steps.score[k]),
      w: readAll(steps.w?.[k]),
      b: read(steps.b[k]),
      loss: read(steps.loss[k]),
      worstLoss: read(steps.worstLoss[k]),
      mistakeCount: steps.mistakeCount[k],
      mistakeBits: steps.mistakeBits[k],
    })),
  };
}
