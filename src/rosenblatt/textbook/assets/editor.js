// Asking "what if?": the points and the settings, as the user changes them.
const FRACTION = /^([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)(?:\/(\d+))?$/i;
const fields = byId("settings").elements;
let settings, tool = "move", press = null, redoing = null;
const past = []; // the points before each change

const normal = (text) => text.normalize("NFKC").replaceAll("−", "-").trim();
const itemsOf = (text) => normal(text).replace(/^\((.*)\)$/, "$1").split(/\s*[,、]\s*|\s+/);
const canEdit = () => columns.length <= 2 && !run.exact;

function numberOf(text, isLegal = () => true) {
  const [, top, bottom = 1] = FRACTION.exec(normal(text)) ?? [];
  return Math.abs(top / bottom) <= limits.size && isLegal(top / bottom) ? top / bottom : undefined;
}
const wholeOf = (low, high) => (text) => numberOf(text, (n) => Number.isInteger(n) && n >= low && n <= high);
const allOf = (values) => (values.includes(undefined) ? undefined : values);
const startSize = () => (fields.algorithm.value === "dual" ? X.length : columns.length);

// For each field of text, its setting; undefined where the text gives none.
const READERS = {
  eta: (text) => numberOf(text, (eta) => eta > 0),
  start(text) {
    const values = allOf(itemsOf(text).map((item) => numberOf(item)));
    if (normal(text) === "random") return "random";
    return values?.length === 1 ? values[0] : values?.length === startSize() ? values : undefined;
  },
  startIntercept: (text) => (normal(text) === "random" ? "random" : numberOf(text)),
  given: (text) => allOf(itemsOf(text).map((item) => range(X.length).find((i) => String(rowNumbers[i]) === item))),
  margin: (text) => numberOf(text, (margin) => margin >= 0),
  seed: wholeOf(0, 2 ** 32 - 1),
  maxEpochs: wholeOf(1, 1e15),
  degree: wholeOf(0, 100),
  gamma: (text) => numberOf(text, (gamma) => gamma >= 0),
  coef0: (text) => numberOf(text),
};

function showFields() {
  const { algorithm, order, kernel, given, start, startIntercept } = settings;
  const shown = { kernel: algorithm === "dual", given: order === "given", gamma: kernel };
  shown.degree = shown.coef0 = kernel?.kind === "poly";
  shown.margin = algorithm === "primal" && (settings.margin > 0 || fields.margin === document.activeElement);
  shown.seed = ["shuffle", "random_mistake"].includes(order) || [start, startIntercept].includes("random");
  const values = { degree: 2, gamma: 1, coef0: 1, ...settings, ...kernel, kernel: kernel?.kind ?? "linear" };
  values.given = given.map((i) => rowNumbers[i]);
  for (const field of fields) {
    if (field !== document.activeElement || field.options) field.value = [values[field.name]].flat().map(asTyped);
    field.parentNode.hidden = field.name in shown && !shown[field.name];
    field.ariaInvalid = null;
  }
  byId("start-name").textContent = algorithm === "dual" ? "α₀" : "w₀";
  if (byId("typed") !== document.activeElement) {
    byId("typed").value = X.map((x, i) => `(${x.map(asTyped).join(", ")}) ${y[i] > 0 ? "+1" : "-1"}`).join("; ");
  }
  byId("fault").textContent = byId("typed-fault").textContent = "";
}

function readFields(changed) {
  const values = {};
  if (changed.name === "algorithm" && READERS.start(fields.start.value) === undefined) fields.start.value = 0;
  if (changed.name === "order" && !fields.given.value) fields.given.value = rowNumbers[run.mistakes(0)[0] ?? 0];
  for (const field of fields) {
    const value = field.name in READERS ? READERS[field.name](field.value) : field.value;
    if (value === undefined && !field.parentNode.hidden) {
      field.ariaInvalid = "true";
      return (byId("fault").textContent = say(`bad_${field.name}`, { count: startSize() }));
    }
    if (value !== undefined) values[field.name] = value;
  }
  const { kernel: kind, degree = 2, gamma = 1, coef0 = 1, ...rest } = values;
  const kernel = rest.algorithm === "dual" && kind !== "linear" ? { kind, degree, gamma, coef0 } : null;
  const ofPrimal = rest.algorithm === "primal" ? {} : { hasIntercept: true };
  redo({ ...rest, ...ofPrimal, kernel });
}

function redo(changes, wantedStep = Infinity) {
  settings = { ...settings, ...changes, exact: false };
  const fresh = train(X, y, settings, press?.hasMoved);
  if (!fresh.b.length) return (byId("fault").textContent = words.overflow);
  present(new Run(fresh), wantedStep);
}

function remember() {
  past.push(structuredClone({ X, y, rowNumbers, view }));
}

function undo() {
  ({ X, y, rowNumbers, view } = past.pop());
  pointsChanged();
}

// An order of updates, and a start with an entry a row, were meant for the points as they were.
function pointsChanged() {
  rowNumbers = rowNumbers.slice(0, X.length);
  while (rowNumbers.length < X.length) rowNumbers.push(rowNumbers.at(-1) + 1);
  proof = widestPlane(X, y);
  const order = settings.order === "given" ? "cyclic" : settings.order;
  const isStale = Array.isArray(settings.start) && settings.start.length !== startSize();
  redo({ order, given: [], start: isStale ? 0 : settings.start });
}

function readTyped() {
  const entries = normal(byId("typed").value).split(/[;\n]/).map(normal).filter(Boolean);
  // Later pairs win: a class is known by its name, but +1 and -1 are the signs that this box shows.
  const names = [["-1", "1"], classes.map(normal), ["-1", "+1"]];
  const signs = new Map(names.flatMap(([negative, positive]) => [[negative, -1], [positive, 1]]));
  // Any other label has the sign that the command gives that word.
  const signOfWord = new Map(wordSigns);
  const signOf = (label = "") => signs.get(label) ?? signOfWord.get(label.toLowerCase().replace(/[类例]$/, ""));
  const points = entries.map((entry) => {
    const [, inner = "", label] = /^[([](.*?)[)\]](?:\^?T)?[\s,:]*(.+)$/.exec(entry) ?? [], sign = signOf(label);
    const x = allOf(itemsOf(inner).map((item) => numberOf(item)));
    return sign && x?.length === columns.length ? [x, sign] : undefined;
  });
  if (!allOf(points) || !points.length || points.length > limits.rows) {
    const example = `(${columns.map(() => 3).join(", ")}) +1`, entry = entries[points.indexOf(undefined)] ?? "";
    return (byId("typed-fault").textContent = say("bad_points", { entry, example, count: whole(limits.rows) }));
  }
  remember();
  [X, y] = [0, 1].map((k) => points.map((point) => point[k]));
  view = [-1, 1].map((side) => [0, 1].map((k) => {
    const values = X.map((x) => x[k] ?? 0), [low, high] = [Math.min(...values), Math.max(...values)];
    return (side < 0 ? low : high) + side * ((high - low) / 4 || Math.abs(high) / 10 || 1);
  }));
  pointsChanged();
}

function updateNext(row) {
  const before = run.row.slice(1, step + 1);
  if (!run.mistakes(step).includes(row)) showHint(say("not_wrong", { row: rowNumbers[row] }), "reply");
  else if (before.includes(-1)) showHint(words.not_after_batch, "reply");
  else redo({ order: "given", given: [...before, row] }, step + 1);
}

function useTool(row, event) {
  if (tool === "move") return row === null || updateNext(row);
  const adds = tool.startsWith("add");
  if (adds ? X.length >= limits.rows : row === null || (tool === "delete" && X.length === 1)) return;
  remember();
  if (adds) {
    X.push(plot.pointAt(event));
    y.push(tool === "add_positive" ? 1 : -1);
  } else if (tool === "relabel") y[row] *= -1;
  else for (const list of [X, y, rowNumbers]) list.splice(row, 1);
  pointsChanged();
}

function chooseTool(name) {
  byId("plot").dataset.tool = tool = name;
  for (const button of byId("tools").children) button.ariaPressed = String(button.value === name);
  showHint();
}

function showHint(text = words[canEdit() ? `hint_${tool}` : columns.length > 2 ? "only_replay" : "exact_replay"], kind = "") {
  if (byId("hint").textContent !== text) Object.assign(byId("hint"), { textContent: text, className: kind });
}

function download() {
  const isFormula = (text) => /^\s*[=+\-@＝＋－＠]/.test(text) && !FRACTION.test(text) && text.length > 1;
  const cell = (text) => `"${isFormula(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
  const lines = [[...columns, "y"].map(cell), ...X.map((x, i) => [...x.map(asTyped), y[i] > 0 ? "+1" : "-1"])];
  const file = new Blob(["\ufeff", lines.map((line) => `${line.join(",")}\n`).join("")], { type: "text/csv" });
  html("a", { href: URL.createObjectURL(file), download: "points.csv" }).click();
}

byId("settings").oninput = (event) => readFields(event.target);
byId("settings").onsubmit = (event) => event.preventDefault();
byId("typed").oninput = readTyped;
byId("tools").onclick = (event) => event.target.closest("button") && chooseTool(event.target.closest("button").value);
byId("undo").onclick = undo;
byId("download").onclick = download;
byId("to-floats").onclick = () => redo({}, step);
byId("plot").onpointerdown = (event) => {
  if (!canEdit() || event.button) return;
  document.activeElement?.blur(); // a touch would leave a field in focus, and so out of date
  press = { row: plot.rowAt(event), from: [event.clientX, event.clientY], hasMoved: false };
  byId("plot").setPointerCapture(event.pointerId);
};
// A finger on a point drags it. Anywhere else it scrolls the page.
byId("plot").addEventListener("touchstart", (event) => press && press.row !== null && event.preventDefault(), { passive: false });
byId("plot").onpointermove = (event) => {
  if (!press) return;
  const wasStill = !press.hasMoved;
  press.hasMoved ||= Math.hypot(event.clientX - press.from[0], event.clientY - press.from[1]) > 5;
  if (!press.hasMoved || press.row === null) return;
  if (wasStill) remember();
  X[press.row] = plot.pointAt(event);
  cancelAnimationFrame(redoing);
  redoing = requestAnimationFrame(pointsChanged);
};
byId("plot").onpointerup = byId("plot").onpointercancel = (event) => {
  const ended = press;
  press = null;
  cancelAnimationFrame(redoing);
  if (ended?.hasMoved && ended.row !== null) pointsChanged();
  else if (ended && !ended.hasMoved && event.type === "pointerup") useTool(ended.row, event);
};
