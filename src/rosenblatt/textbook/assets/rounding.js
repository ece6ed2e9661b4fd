// Finding the first update at which rounding takes a float run off the exact path, as
// textbook/rounding.py does.

// Returns that update, and a row that the two runs judge differently with its two scores. Returns
// null if the runs agree for as long as they can be compared.
function findRounding(points, settings) {
  try {
    const parting = findParting(points, settings);
    return parting && disputeAt(points, settings, parting);
  } catch (error) {
    if (error instanceof Overflow) {
      return null;
    }
    throw error;
  }
}

// The same run twice, and then a function that makes the next update of both.
function twinsOf(points, settings) {
  const floats = new Training(points, settings, FLOATS, MAX_WORK.floats);
  const exact = new Training(points, settings, EXACT, MAX_WORK.exact);
  const sequences = [floats.updates(), exact.updates()];
  const advance = () => sequences.map((updates) => updates.next().value);
  return { floats, exact, advance };
}

// The number of the first update that differs, and the rows that the runs then update on.
function findParting(points, settings) {
  const { floats, exact, advance } = twinsOf(points, settings);
  for (let step = 1; ; step++) {
    const [ours, theirs] = advance();
    // A run that stopped like this had mistakes left, so its end shows no disagreement.
    const wasCutShort = [floats, exact].some((run) =>
      ["cycle", "too_long"].includes(run.stopReason),
    );
    if (wasCutShort || (!ours && !theirs)) {
      return null;
    }
    const isSameRow = ours?.row === theirs?.row && String(ours.batch) === String(theirs.batch);
    if (!isSameRow || floats.epoch !== exact.epoch) {
      return { step, rows: [ours?.row, theirs?.row] };
    }
  }
}

function disputeAt(points, settings, parting) {
  const { floats, exact, advance } = twinsOf(points, settings);
  for (let step = 1; step < parting.step; step++) {
    advance();
  }
  const rows = range(points.y.length);
  const isMistakeIn = (run, i) => run.form.isMistake(i, run.score(i));
  const disputed = rows.filter((i) => isMistakeIn(floats, i) !== isMistakeIn(exact, i));
  const updatedOn = parting.rows.find((i) => disputed.includes(i));
  // The dual may find its mistake only when it scores afresh, so no row need be disputed yet.
  const nearestToZero = cheapest(rows, (i) => Math.abs(exact.score(i).toFloat()));
  const row = updatedOn ?? disputed[0] ?? nearestToZero;
  return { step: parting.step, row, exact: String(exact.score(row)), float: floats.score(row) };
}
