// The book's table. Only the lines around the current step exist, so its length costs nothing.

// The step on the table's first line.
let firstStepShown = 0;

// The table is centred on the step. After a click it `staysPut`, so a second meets the same line.
function showTable(run, step, staysPut = false) {
  const columns = tableColumns(run);
  const totalWidth = sumOf(
    columns.map((column) => column.width),
    FLOATS,
  );
  const headers = columns.map(({ title, width }) => {
    return html("th", { scope: "col", style: `width: ${(100 * width) / totalWidth}%` }, title);
  });
  byId("table").tHead.replaceChildren(html("tr", {}, ...headers));

  const count = Math.min(run.lastStep + 1, linesThatFit());
  if (!staysPut) {
    firstStepShown = clamp(step - Math.floor(count / 2), 0, run.lastStep + 1 - count);
  }
  const lines = range(count).map((k) => tableLine(columns, firstStepShown + k, step));
  byId("table").tBodies[0].replaceChildren(...lines);
}

function linesThatFit() {
  const height = innerHeight / rem();
  if (height > 60) {
    return 9;
  }
  if (height > 52) {
    return 7;
  }
  return height > 49 ? 5 : 3;
}

function tableLine(columns, step, currentStep) {
  const cells = columns.map((column) => html("td", {}, column.cell(step)));
  const line = html("tr", { "data-step": step }, ...cells);
  if (step === currentStep) {
    line.setAttribute("aria-current", "step");
  } else if (step > currentStep) {
    line.className = "future";
  }
  return line;
}

// Each column has a title, a share of the width, and a function from a step to its cell.
function tableColumns(run) {
  const { steps } = run;
  const digits = byId("record").clientWidth < 30 * rem() ? 4 : undefined;
  const columns = [];
  const add = (title, width, cell) => columns.push({ title, width, cell });

  add(words.step_column, 2, whole);
  add(words.epoch, 2.3, (step) => (step > 0 ? whole(steps[step].epoch) : ""));
  add(words.row_column, 1.9, (step) => (step > 0 ? rowCell(run, step) : ""));
  // A short α is shown whole, in place of w. Of a long one, only the entry that moved is shown.
  const showsWholeAlpha = run.isDual && run.X.length <= MAX_ENTRIES;
  if (showsWholeAlpha) {
    add("α", 5, (step) => vector(run.alpha(step), digits));
  } else if (run.isDual && run.settings.order !== "batch") {
    add("αᵢ", 2.2, (step) => (step > 0 ? number(run.alpha(step)[steps[step].row], digits) : ""));
  }
  if (run.hasPlane && !showsWholeAlpha) {
    add("w", 6.2, (step) => vector(steps[step].w, digits));
  }
  add("b", 2.4, (step) => number(steps[step].b, digits));
  add(words.loss, 3, (step) => number(steps[step].loss, digits));
  add(words.mistakes, 3.2, (step) => whole(steps[step].mistakeCount));
  return columns;
}

function rowCell(run, step) {
  const { row } = run.steps[step];
  return row === NO_ROW ? words.all : run.points.rowNumbers[row];
}
