// The form of settings, and the box of typed points.

const USUAL_KERNEL = { degree: 2, gamma: 1, coef0: 1 };
const fields = byId("settings").elements;

// How each field of text is read.
const READERS = {
  degree: (text) => readWhole(text, 0, 100),
  gamma: (text) => readOneNumber(text, (gamma) => gamma >= 0),
  coef0: (text) => readOneNumber(text),
  eta: (text) => readOneNumber(text, (eta) => eta > 0),
  start: (text) => readStart(text, sizeOfStart(state.points, state.settings.algorithm)),
  startIntercept: (text) => (meansRandom(text) ? "random" : readOneNumber(text)),
  margin: (text) => readOneNumber(text, (margin) => margin >= 0),
  given: (text) => readRows(text, state.points.rowNumbers),
  seed: (text) => readWhole(text, 0, 2 ** 32 - 1),
  maxEpochs: (text) => readWhole(text, 1, 1e15),
};

function showFields() {
  const texts = fieldTexts();
  for (const field of fields) {
    // What the user is typing stays as it is.
    if (field !== document.activeElement || !(field.name in READERS)) {
      field.value = texts[field.name];
    }
    field.disabled = !canEdit();
    field.removeAttribute("aria-invalid");
  }
  for (const [name, isShown] of Object.entries(optionalFields())) {
    fields[name].parentNode.hidden = !isShown;
  }
  fields.arithmetic.disabled = !canEdit() || !hasExactValues(state.settings);
  // A pick can end the need for a seed. Its field keeps its room, so that the picture stays put.
  fields.seed.parentNode.classList.toggle("unused", !usesSeed(state.settings));
  byId("start-name").textContent = state.settings.algorithm === "dual" ? "α₀" : "w₀";
  if (byId("typed") !== document.activeElement) {
    byId("typed").value = pointsText(state.points);
  }
  byId("fault").textContent = "";
  byId("typed-fault").textContent = "";
}

function fieldTexts() {
  const { settings, points } = state;
  const startText = (start) => (start === "random" ? words.random_start : String(start));
  return {
    ...USUAL_KERNEL,
    ...settings,
    ...settings.kernel,
    kernel: settings.kernel?.kind ?? "linear",
    start: startText(settings.start),
    startIntercept: startText(settings.startIntercept),
    given: settings.given.map((i) => points.rowNumbers[i]).join(","),
    arithmetic: settings.exact && hasExactValues(settings) ? "exact" : "floats",
  };
}

// Whether each field that not every run has is shown.
function optionalFields() {
  const { algorithm, kernel, margin } = state.settings;
  const isMarginInUse = margin !== 0 || fields.margin === document.activeElement;
  return {
    kernel: algorithm === "dual",
    gamma: kernel !== null,
    degree: kernel?.kind === "poly",
    coef0: kernel?.kind === "poly",
    margin: algorithm === "primal" && isMarginInUse,
  };
}

function usesSeed({ order, start, startIntercept }) {
  return (
    ["shuffle", "random_mistake"].includes(order) || [start, startIntercept].includes("random")
  );
}

function readField(field) {
  const isText = field.name in READERS;
  const value = isText ? READERS[field.name](field.value) : field.value;
  if (value === undefined) {
    const count = sizeOfStart(state.points, state.settings.algorithm);
    field.setAttribute("aria-invalid", "true");
    byId("fault").textContent = say(`bad_${field.name}`, { count });
    return;
  }
  act(stateWithSettings(settingChanges(field.name, value)), { partOf: isText ? field : null });
}

// The settings that change with one field.
function settingChanges(name, value) {
  const { settings, points } = state;
  if (name === "algorithm") {
    return {
      algorithm: value,
      kernel: null,
      start: startThatFits(settings.start, points, value),
      hasIntercept: value !== "primal" || settings.hasIntercept,
    };
  }
  if (name === "kernel") {
    const kernel = { ...USUAL_KERNEL, ...settings.kernel, kind: value };
    return { kernel: value === "linear" ? null : kernel };
  }
  if (name in USUAL_KERNEL) {
    return { kernel: { ...settings.kernel, [name]: value } };
  }
  if (name === "order") {
    const firstMistake = run.mistakes(0)[0] ?? 0;
    return { order: value, given: value === "given" ? [firstMistake] : [] };
  }
  if (name === "given") {
    return { order: value.length > 0 ? "given" : "cyclic", given: value };
  }
  if (name === "arithmetic") {
    return { exact: value === "exact" };
  }
  return { [name]: value };
}

// Enter leaves a field, so that the arrow keys move through the run again.
function leaveOnEnter(event) {
  const isValid = !event.target.hasAttribute("aria-invalid");
  // A Chinese keyboard uses Enter to end a word.
  if (event.key === "Enter" && !event.isComposing && event.target.name in READERS && isValid) {
    event.target.blur();
    showFields();
  }
}

// The typed points

const plainSign = (sign) => (sign > 0 ? "+1" : "-1");

function pointsText({ cells, y }) {
  return cells.map((x, i) => `(${x.join(", ")}) ${plainSign(y[i])}`).join("; ");
}

function readTypedPoints() {
  const entries = pointEntries(byId("typed").value);
  const typed = entries.map((entry) => readPoint(entry, state.points));
  if (typed.includes(undefined) || typed.length === 0 || typed.length > limits.rows) {
    byId("typed-fault").textContent = say("bad_points", {
      entry: entries[typed.indexOf(undefined)] ?? "",
      example: `(${state.points.columns.map(() => 3).join(", ")}) +1`,
      count: whole(limits.rows),
    });
    return;
  }
  const cells = typed.map((point) => point.cells);
  const y = typed.map((point) => point.sign);
  // Rows count from 1, except in a page that a notebook made, where they count from 0.
  const firstNumber = Math.min(1, sets[state.setIndex].points.rowNumbers[0]);
  const rowNumbers = typed.map((_, i) => firstNumber + i);
  const view = viewAround(matrixOf(cells, FLOATS));
  act(stateWithPoints({ cells, y, rowNumbers, view }), { partOf: byId("typed") });
}

// The lower and the upper corner of a box around the points, with some room to spare.
function viewAround(X) {
  const view = [[], []];
  for (const axis of [0, 1]) {
    const values = X.map((x) => x[axis] ?? 0);
    const low = Math.min(...values);
    const high = Math.max(...values);
    const room = (high - low) / 4 || Math.abs(high) / 10 || 1;
    view[0].push(low - room);
    view[1].push(high + room);
  }
  return view;
}
