// Changing the points with a mouse or a finger, and saving them.

// A pointer that moves less than this many pixels has clicked, and not dragged.
const DRAG_PIXELS = 5;

let tool = "move";
// The pointer that is down on the picture, or null.
let press = null;

const canEdit = () => state.points.columns.length <= 2;

function chooseTool(name) {
  tool = name;
  byId("plot").dataset.tool = name;
  for (const button of byId("tools").children) {
    button.setAttribute("aria-pressed", button.value === name);
  }
  showHint();
}

// Shows a reply to a click, or else what a click would do.
function showHint(reply) {
  const text = reply ?? words[canEdit() ? `hint_${tool}` : "only_replay"];
  // A screen reader would repeat a text that is set again.
  if (byId("hint").textContent !== text) {
    byId("hint").textContent = text;
  }
}

// Clicks

// `row` is the row under the pointer, or null.
function useTool(row, event) {
  if (tool === "add_positive" || tool === "add_negative") {
    addPoint(plot.pointAt(event), tool === "add_positive" ? 1 : -1);
  } else if (row !== null) {
    const actions = { move: pickMistake, relabel: relabelPoint, delete: deletePoint };
    actions[tool](row);
  }
}

// Makes this row the next update. The order becomes the list of the updates so far.
function pickMistake(row) {
  const rowsSoFar = run.steps.slice(1, step + 1).map((earlier) => earlier.row);
  if (!run.mistakes(step).includes(row)) {
    showHint(say("not_wrong", { row: state.points.rowNumbers[row] }));
  } else if (rowsSoFar.includes(NO_ROW)) {
    showHint(words.not_after_batch);
  } else {
    const next = stateWithSettings({ order: "given", given: [...rowsSoFar, row] });
    act(next, { wantedStep: step + 1 });
  }
}

function addPoint(point, sign) {
  const { cells, y, rowNumbers, view } = state.points;
  if (cells.length >= limits.rows) {
    return;
  }
  const changes = {
    cells: [...cells, point],
    y: [...y, sign],
    rowNumbers: [...rowNumbers, rowNumbers.at(-1) + 1],
    view: plot.viewWith(view, point),
  };
  act(stateWithPoints(changes));
}

function relabelPoint(row) {
  const y = state.points.y.map((sign, i) => (i === row ? -sign : sign));
  act(stateWithPoints({ y }));
}

// The other rows keep their numbers.
function deletePoint(row) {
  const { cells, y, rowNumbers } = state.points;
  if (cells.length === 1) {
    return;
  }
  const without = (items) => items.filter((_, i) => i !== row);
  act(stateWithPoints({ cells: without(cells), y: without(y), rowNumbers: without(rowNumbers) }));
}

// Drags

function startPress(event) {
  if (!canEdit() || event.button !== 0 || !event.isPrimary) {
    return;
  }
  // A touch would leave a field in focus, and so out of date.
  document.activeElement?.blur();
  byId("plot").setPointerCapture(event.pointerId);
  press = {
    row: plot.rowAt(event, step),
    x: event.clientX,
    y: event.clientY,
    view: state.points.view,
    hasMoved: false,
    // Where the row has been dragged to, and the animation frame that will show it there.
    point: null,
    frame: null,
  };
}

// A finger on a point drags it. Anywhere else it scrolls the page.
function keepFromScrolling(event) {
  if (press !== null && press.row !== null) {
    event.preventDefault();
  }
}

function movePress(event) {
  if (press === null || !event.isPrimary) {
    return;
  }
  if (Math.hypot(event.clientX - press.x, event.clientY - press.y) > DRAG_PIXELS) {
    press.hasMoved = true;
  }
  if (press.hasMoved && press.row !== null) {
    press.point = plot.pointAt(event);
    cancelAnimationFrame(press.frame);
    press.frame = requestAnimationFrame(() => movePoint(press, true));
  }
}

function endPress(event) {
  if (press === null || !event.isPrimary) {
    return;
  }
  const ended = press;
  press = null;
  cancelAnimationFrame(ended.frame);
  if (ended.point !== null) {
    movePoint(ended, false);
  } else if (!ended.hasMoved && event.type === "pointerup") {
    useTool(ended.row, event);
  }
}

function movePoint(drag, isDragging) {
  const cells = state.points.cells.map((x, i) => (i === drag.row ? drag.point : x));
  const view = plot.viewWith(drag.view, drag.point);
  act(stateWithPoints({ cells, view }), { partOf: drag, isDragging });
}

// Saving

function download() {
  const { columns, cells, y } = state.points;
  const header = [...columns, "y"].map(quotedCell);
  const rows = cells.map((x, i) => [...x, plainSign(y[i])]);
  const lines = [header, ...rows].map((row) => `${row.join(",")}\n`);
  // The byte order mark tells a spreadsheet that the file is UTF-8.
  const file = new Blob(["\ufeff", ...lines], { type: "text/csv" });
  html("a", { href: URL.createObjectURL(file), download: "points.csv" }).click();
}

// An apostrophe keeps a spreadsheet from running a name as a formula.
function quotedCell(text) {
  const isNumber = DECIMAL.test(text) || FRACTION.test(text);
  const isFormula = /^\s*[=+\-@＝＋－＠]/.test(text) && !isNumber && text.length > 1;
  const guarded = isFormula ? `'${text}` : text;
  return `"${guarded.replaceAll('"', '""')}"`;
}
