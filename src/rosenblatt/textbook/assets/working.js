// One update, spelt out. In a formula, _{…} is a subscript and *…* is bold.

const MAX_TERMS = 5;
const MAX_LISTED_ROWS = 12;
// What stands between two formulas on one line.
const GAP = ",   ";
// A float that is this small beside η is most likely a 0 that rounding has missed.
const ROUNDING_SHARE = 1e-10;

const deltaTarget = (sign) => (sign > 0 ? 1 : 0);
const remark = (kind, ...content) => html("p", { class: `remark ${kind}` }, ...content);

function showWorking(run, step) {
  if (step === 0) {
    byId("position").replaceChildren(words.start);
  } else {
    const position = say("position", { step: whole(step), count: whole(run.record.updates) });
    const epoch = say("in_epoch", { epoch: whole(run.steps[step].epoch) });
    byId("position").replaceChildren(position, " ", html("span", {}, epoch));
  }
  const blocks = step === 0 ? startBlocks(run) : updateBlocks(run, step);
  byId("arithmetic").replaceChildren(...blocks, ...remarks(run, step));
}

function block(title, lines) {
  return [html("h3", {}, title), ...lines.map(formula)];
}

function formula(text) {
  const parts = text.split(/(_\{.*?\}|\*.*?\*)/).map((part) => {
    if (part.startsWith("_{")) {
      return html("sub", {}, part.slice(2, -1));
    }
    return part.startsWith("*") ? html("b", {}, part.slice(1, -1)) : part;
  });
  return html("p", { class: "formula" }, ...parts);
}

// The start: the rule in letters

function startBlocks(run) {
  const { w, b } = run.steps[0];
  let weights;
  if (run.isDual) {
    const entries = run.record.startAlpha.map((value) => number(value));
    weights = `α = (${listed(entries, MAX_LISTED_ROWS)})`;
  } else {
    weights = `w = ${vector(w)}`;
  }
  const start = [weights, `b = ${number(b)}`, `η = ${number(run.eta)}`].join(GAP);
  return [
    ...block(words.mistake_if, mistakeRule(run)),
    ...block(words.then, [updateRule(run)]),
    ...block(words.starting_point, [start, lossLine(run, 0)]),
  ];
}

function mistakeRule(run) {
  if (run.isDual) {
    const test = `y_{i} (Σ α_{j} y_{j} ${similarityName(run, "i")} + b) ≤ 0`;
    return run.hasPlane ? [test] : [test, kernelFormula(run)];
  }
  if (run.isDelta) {
    const comparison = run.settings.activation === "step" ? "≥" : ">";
    return [`f(w·x + b) ≠ t${GAP}f(s) = 1 ⇔ s ${comparison} 0`];
  }
  return [`y (w·x + b) ≤ ${number(run.margin)}`];
}

function updateRule(run) {
  const sum = run.settings.order === "batch" ? "Σ " : "";
  if (run.isDual) {
    return `α_{i} ← α_{i} + η${GAP}b ← b + η ${sum}y_{i}`;
  }
  const error = sum + (run.isDelta ? "(t − f)" : "y");
  const weights = `w ← w + η ${error} x`;
  return run.settings.hasIntercept ? `${weights}${GAP}b ← b + η ${error}` : weights;
}

function similarityName(run, index) {
  return run.hasPlane ? `x_{j}·x_{${index}}` : `K(x_{j}, x_{${index}})`;
}

function kernelFormula(run) {
  const { kind, gamma, coef0, degree } = run.settings.kernel;
  const times = gamma === 1 ? "" : `${number(run.math.of(gamma))} `;
  if (kind === "rbf") {
    return `K(x, z) = exp(−${times}‖x − z‖²)`;
  }
  const constant = coef0 === 0 ? "" : ` + ${factor(run.math.of(coef0))}`;
  const power = [...String(degree)].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit]).join("");
  return `K(x, z) = (${times}x·z${constant})${power}`;
}

// An update: the rule in numbers

function updateBlocks(run, step) {
  const moves = run.isDual ? [alphaMove(run, step)] : [weightMove(run, step)];
  if (run.settings.hasIntercept) {
    moves.push(interceptMove(run, step));
  }
  const result = [lossLine(run, step)];
  if (run.isDual && run.hasPlane) {
    result.unshift(`w = Σ α_{j} y_{j} x_{j} = ${vector(run.steps[step].w)}`);
  }
  return [...testBlock(run, step), ...block(words.moving, moves), ...block(words.result, result)];
}

function testBlock(run, step) {
  const rows = run.culprits(step).map((i) => run.points.rowNumbers[i]);
  if (run.steps[step].row !== NO_ROW) {
    return block(say("test", { row: rows[0] }), rowTest(run, step));
  }
  const lines = [...mistakeRule(run), say("rows", { rows: listed(rows, MAX_LISTED_ROWS) })];
  return block(say("test_batch", { count: whole(rows.length) }), lines);
}

function rowTest(run, step) {
  const { row, score } = run.steps[step];
  const name = run.points.rowNumbers[row];
  const sign = run.points.y[row];
  const point = `x_{${name}} = ${vector(run.X[row])}`;
  const terms = run.isDual ? dualTerms(run, step - 1, row) : primalTerms(run, step - 1, row);
  const sum = [...terms, factor(run.steps[step - 1].b)].join(" + ");
  if (run.isDelta) {
    const target = deltaTarget(sign);
    const test = `f(w·x + b) = f(${sum}) = f(${number(score)}) = *${1 - target} ≠ t*`;
    return [`${point}${GAP}t = ${target}`, test];
  }
  const givens = [point, `y_{${name}} = ${signText(sign)}`];
  if (!run.hasPlane) {
    givens.push(kernelFormula(run));
  }
  const product = run.isDual ? `Σ α_{j} y_{j} ${similarityName(run, name)}` : `w·x_{${name}}`;
  const outcome = `*${number(run.math.signed(sign, score))} ≤ ${number(run.margin)}*`;
  const test = `y_{${name}} (${product} + b) = ${factor(sign)} × (${sum}) = ${outcome}`;
  return [givens.join(GAP), test];
}

function primalTerms(run, step, row) {
  const { w } = run.steps[step];
  return someTerms(range(w.length), (k) => `${factor(w[k])}×${factor(run.X[row][k])}`);
}

function dualTerms(run, step, row) {
  const alpha = run.alpha(step);
  const support = range(alpha.length).filter((j) => !run.math.isZero(alpha[j]));
  if (support.length === 0) {
    return ["0"];
  }
  const kernel = kernelOf(run.settings.kernel, run.math);
  return someTerms(support, (j) => {
    return [alpha[j], run.points.y[j], kernel(run.X[j], run.X[row])].map(factor).join("×");
  });
}

// Of a long sum, only the first two terms are written.
function someTerms(indices, termOf) {
  if (indices.length <= MAX_TERMS) {
    return indices.map(termOf);
  }
  return [...indices.slice(0, 2).map(termOf), `… [${say("terms", { count: indices.length })}]`];
}

// A letter with the index of the update's row. A batch has no one row.
function indexed(run, step, letter) {
  const { row } = run.steps[step];
  return row === NO_ROW ? letter : `${letter}_{${run.points.rowNumbers[row]}}`;
}

// What η is multiplied by, in letters.
function errorName(run, step) {
  const sum = run.steps[step].row === NO_ROW ? "Σ " : "";
  return sum + (run.isDelta ? "(t − f)" : indexed(run, step, "y"));
}

function weightMove(run, step) {
  const { math, points } = run;
  const { row, w } = run.steps[step];
  let change;
  if (row === NO_ROW) {
    const rows = run.culprits(step);
    const signs = rows.map((i) => math.of(points.y[i]));
    change = vector(weightedSum(signs, (k) => run.X[rows[k]], w.length, math));
  } else {
    change = `${factor(points.y[row])}×${vector(run.X[row])}`;
  }
  const rule = `w ← w + η ${errorName(run, step)} ${indexed(run, step, "x")}`;
  const sum = `${vector(run.steps[step - 1].w)} + ${number(run.eta)}×${change}`;
  return `${rule} = ${sum} = *${vector(w)}*`;
}

function alphaMove(run, step) {
  const before = run.alpha(step - 1);
  const after = run.alpha(step);
  const rows = run.culprits(step);
  const moves = rows.slice(0, 2).map((i) => {
    const name = `α_{${run.points.rowNumbers[i]}}`;
    const sum = `${number(before[i])} + ${number(run.eta)}`;
    return `${name} ← ${name} + η = ${sum} = *${number(after[i])}*`;
  });
  return moves.join(GAP) + (rows.length > 2 ? ", …" : "");
}

function interceptMove(run, step) {
  const signs = run.culprits(step).map((i) => run.points.y[i]);
  const change = `${number(run.eta)}×${factor(sumOf(signs, FLOATS))}`;
  const sum = `${number(run.steps[step - 1].b)} + ${change}`;
  return `b ← b + η ${errorName(run, step)} = ${sum} = *${number(run.steps[step].b)}*`;
}

function lossLine(run, step) {
  const { loss, mistakeCount } = run.steps[step];
  const score = run.hasPlane ? "w·x_{i} + b" : "Σ α_{j} y_{j} K(x_{j}, x_{i}) + b";
  const rule = run.isDelta ? "½ Σ (t − f)²" : `−Σ_{${words.over_mistakes}} y_{i} (${score})`;
  const count = say("standing", { count: whole(mistakeCount), rows: whole(run.X.length) });
  return `${words.loss} = ${rule} = ${number(loss)}${GAP}${count}`;
}

// Remarks on a step

function* remarks(run, step) {
  const { rounding, updates } = run.record;
  const { rowNumbers } = run.points;
  // The update that rounding decided may be one that the float run never made.
  if (rounding && step === Math.min(rounding.step, updates)) {
    const scores = toldApart(Fraction.of(rounding.exact), rounding.float);
    yield remark("", say("rounded", { ...scores, row: rowNumbers[rounding.row] }));
  } else {
    const residue = roundingResidue(run, step);
    if (residue !== undefined) {
      yield remark("plain", say("residue", { number: number(residue) }));
    }
  }
  const { row } = run.steps[step];
  if (step < run.lastStep && run.mistakes(step).includes(row)) {
    yield remark("plain", say("again", { row: rowNumbers[row] }));
  }
}

// A number in a step's working that is all but 0, if there is one.
function roundingResidue(run, step) {
  if (run.record.isExact || !hasExactValues(run.settings) || step === 0) {
    return undefined;
  }
  const { score, loss } = run.steps[step];
  const weights = run.steps.slice(step - 1, step + 1).flatMap(({ w, b }) => [...(w ?? []), b]);
  const shown = [...weights, loss];
  if (score !== null) {
    shown.push(run.isDelta ? score : score * run.points.y[run.steps[step].row]);
  }
  return shown.find((value) => value !== 0 && Math.abs(value) < ROUNDING_SHARE * run.eta);
}
