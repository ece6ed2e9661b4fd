// What the user has chosen, and Undo.
//
// A state has the index of the set, the points, the settings, and the index of one of the set's
// runs if it still is that run. No state is ever altered: an action makes a new one, and Undo goes
// back to the one before.

let state = null;
// The state before each action, with the step that was shown then.
const past = [];
// The drag, or the field that is being typed in. All of its changes together are one action.
let gesture = null;

// A set as page.py wrote it, with one of its runs. If it has none, it gets these settings.
function stateOfSet(setIndex, runIndex, settings = usual) {
  const { points, runs } = sets[setIndex];
  if (runs.length === 0) {
    return { setIndex, runIndex: null, points, settings };
  }
  return { setIndex, runIndex, points, settings: runs[runIndex].settings };
}

function stateWithSettings(changes) {
  return { ...state, runIndex: null, settings: { ...state.settings, ...changes } };
}

// An order of updates, and a start with an entry for each row, were meant for the old points.
function stateWithPoints(changes, settings = state.settings) {
  const points = { ...state.points, ...changes };
  points.proof = widestPlane(matrixOf(points.cells, FLOATS), points.y);
  const order = settings.order === "given" ? "cyclic" : settings.order;
  const start = startThatFits(settings.start, points, settings.algorithm);
  return { ...state, runIndex: null, points, settings: { ...settings, order, given: [], start } };
}

function startThatFits(start, points, algorithm) {
  const isStale = Array.isArray(start) && start.length !== sizeOfStart(points, algorithm);
  return isStale ? 0 : start;
}

// Makes `next` the state, and shows its run at `wantedStep`.
function act(next, { wantedStep = Infinity, partOf = null, isDragging = false } = {}) {
  const nextRun = runOf(next, isDragging);
  if (nextRun === null) {
    byId("fault").textContent = words.overflow;
    return;
  }
  if (partOf === null || partOf !== gesture) {
    past.push({ state, step });
  }
  gesture = partOf;
  state = next;
  // An action that has changed nothing leaves nothing to undo.
  if (isSameState(state, past.at(-1).state)) {
    past.pop();
    gesture = null;
  }
  present(nextRun, wantedStep);
}

function endGesture() {
  gesture = null;
}

function undo() {
  if (past.length === 0) {
    return;
  }
  endGesture();
  const before = past.pop();
  state = before.state;
  present(runOf(state), before.step);
}

function isSameState(one, other) {
  const essence = ({ setIndex, points, settings }) => {
    return JSON.stringify([setIndex, points.cells, points.y, points.rowNumbers, settings]);
  };
  return essence(one) === essence(other);
}

// The run that Python recorded for this state, or else a new one. Null if its start overflows.
function runOf({ setIndex, runIndex, points, settings }, isDragging = false) {
  const written = sets[setIndex].runs[runIndex]?.record;
  const record = written ? readRecord(written) : recordRun(points, settings, isDragging);
  return record && new Run(points, settings, record);
}

// The actions of the page's header

function chooseSet(setIndex) {
  const { algorithm, eta, kernel, exact } = state.settings;
  act(stateOfSet(setIndex, 0, { ...usual, algorithm, eta, kernel, exact }), { wantedStep: 0 });
  chooseSpeed();
}

// Points that the user has changed stay, and get the run's settings.
function chooseRun(runIndex) {
  const chosen = stateOfSet(state.setIndex, runIndex);
  if (state.points === chosen.points) {
    act(chosen, { wantedStep: step });
  } else {
    act(stateWithPoints({}, chosen.settings));
  }
}

function reset() {
  act(stateOfSet(state.setIndex, 0), { wantedStep: 0 });
}
