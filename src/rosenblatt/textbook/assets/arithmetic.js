// One update, spelt out. In a formula, _{…} is a subscript and *…* is bold.
const MAX_TERMS = 5;
const MAX_LISTED_ROWS = 12;

function formula(text) {
  const parts = text.split(/(_\{.*?\}|\*.*?\*)/).map((part) => {
    if (part.startsWith("_{")) return html("sub", {}, part.slice(2, -1));
    return part.startsWith("*") ? html("b", {}, part.slice(1, -1)) : part;
  });
  return html("p", { class: "formula" }, ...parts);
}
const block = (title, lines) => [html("h3", {}, title), ...lines.filter(Boolean).map(formula)];
const remark = (kind, text) => html("p", { class: `remark ${kind}` }, text);
const similarityName = (run, i) => (run.kernel ? `K(x_{j}, x_{${i}})` : `x_{j}·x_{${i}}`);
const listed = (items) => items.slice(0, MAX_LISTED_ROWS).join(", ") + (items.length > MAX_LISTED_ROWS ? ", …" : "");

function kernelFormula({ kind, gamma, coef0, degree }) {
  const times = gamma === 1 ? "" : `${number(gamma)} `;
  if (kind === "rbf") return `K(x, z) = exp(−${times}‖x − z‖²)`;
  const power = [...String(degree)].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit]).join("");
  return `K(x, z) = (${times}x·z${coef0 ? ` + ${factor(coef0)}` : ""})${power}`;
}

function rule(run) {
  const sum = run.order === "batch" ? "Σ " : "";
  if (run.isDual) {
    return [
      [`y_{i} (Σ α_{j} y_{j} ${similarityName(run, "i")} + b) ≤ 0`, run.kernel && kernelFormula(run.kernel)],
      [`α_{i} ← α_{i} + η,   b ← b + η ${sum}y_{i}`],
    ];
  }
  const isDelta = run.algorithm === "delta", error = isDelta ? "(t − f)" : "y";
  const test = isDelta
    ? `f(w·x + b) ≠ t,   f(s) = 1 ⇔ s ${run.activation === "step" ? "≥" : ">"} 0`
    : `y (w·x + b) ≤ ${number(run.margin)}`;
  return [[test], [`w ← w + η ${sum}${error} x` + (run.hasIntercept ? `,   b ← b + η ${sum}${error}` : "")]];
}

function scoreTerms(run, step, i) {
  const more = (count) => `… [${say("terms", { count })}]`;
  if (!run.isDual) {
    const terms = run.w[step].map((weight, k) => `${factor(weight)}×${factor(X[i][k])}`);
    return terms.length > MAX_TERMS ? [...terms.slice(0, 2), more(terms.length)] : terms;
  }
  const alpha = run.alpha(step), support = range(X.length).filter((j) => alpha[j]);
  const shown = support.length > MAX_TERMS ? support.slice(0, 2) : support;
  const terms = shown.map((j) =>
    `${factor(alpha[j])}×${factor(y[j])}×${factor(run.similarity(X[j], X[i]))}`);
  if (shown !== support) terms.push(more(support.length));
  return terms.length ? terms : ["0"];
}

function rowTest(run, step) {
  const i = run.row[step], n = rowNumbers[i], score = run.cause[step];
  const sum = [...scoreTerms(run, step - 1, i), factor(run.b[step - 1])].join(" + ");
  if (run.algorithm === "delta") {
    const t = +(y[i] > 0);
    return [`x_{${n}} = ${vector(X[i])},   t = ${t}`, `f(w·x + b) = f(${sum}) = f(${number(score)}) = *${1 - t} ≠ t*`];
  }
  const inner = run.isDual ? `Σ α_{j} y_{j} ${similarityName(run, n)}` : `w·x_{${n}}`;
  const verdict = `*${number(y[i] * score)} ≤ ${number(run.margin)}*`;
  return [
    `x_{${n}} = ${vector(X[i])},   y_{${n}} = ${signed(y[i])}` + (run.kernel ? `,   ${kernelFormula(run.kernel)}` : ""),
    `y_{${n}} (${inner} + b) = ${factor(y[i])} × (${sum}) = ${verdict}`,
  ];
}

function update(run, step) {
  const rows = run.culprits(step), isBatch = run.row[step] < 0, n = rowNumbers[rows[0]], eta = number(run.eta);
  const own = (name) => (isBatch ? name : `${name}_{${n}}`);
  const error = (isBatch ? "Σ " : "") + (run.algorithm === "delta" ? "(t − f)" : own("y"));
  const total = (value) => rows.reduce((sum, i) => sum + y[i] * value(i), 0);
  const intercept = run.hasIntercept &&
    `b ← b + η ${error} = ${number(run.b[step - 1])} + ${eta}×${factor(total(() => 1))} = *${number(run.b[step])}*`;
  if (!run.isDual) {
    const change = isBatch
      ? vector(columns.map((_, k) => total((i) => X[i][k])))
      : `${factor(y[rows[0]])}×${vector(X[rows[0]])}`;
    const sum = `${vector(run.w[step - 1])} + ${eta}×${change}`;
    return [`w ← w + η ${error} ${own("x")} = ${sum} = *${vector(run.w[step])}*`, intercept];
  }
  const [before, after] = [run.alpha(step - 1), run.alpha(step)];
  const alphas = rows.slice(0, 2).map((i) =>
    `α_{${rowNumbers[i]}} ← α_{${rowNumbers[i]}} + η = ${number(before[i])} + ${eta} = *${number(after[i])}*`);
  return [alphas.join(",   ") + (rows.length > 2 ? ", …" : ""), intercept];
}

function standing(run, step) {
  const count = say("standing", { count: whole(run.mistakeCount[step]), rows: whole(X.length) });
  const score = run.w ? "w·x_{i} + b" : "Σ α_{j} y_{j} K(x_{j}, x_{i}) + b";
  const loss = run.algorithm === "delta" ? " = ½ Σ (t − f)²" : ` = −Σ_{${words.over_mistakes}} y_{i} (${score})`;
  return [
    run.isDual && run.w && `w = Σ α_{j} y_{j} x_{j} = ${vector(run.w[step])}`,
    `${words.loss}${loss} = ${number(run.loss[step])},   ${count}`,
  ];
}

function* remarks(run, step) {
  if (run.rounding && step === Math.min(run.rounding.step, run.updates)) {
    yield remark("", say("rounded", { ...run.rounding, row: rowNumbers[run.rounding.row] }));
  }
  const row = run.row[step];
  if (step < run.last && run.mistakes(step).includes(row)) yield remark("plain", say("again", { row: rowNumbers[row] }));
}

function showArithmetic(run, step) {
  let blocks;
  if (step === 0) {
    const [test, move] = rule(run);
    const weights = run.isDual ? `α = (${listed(run.startAlpha.map((a) => number(a)))})` : `w = ${vector(run.w[0])}`;
    const start = `${weights},   b = ${number(run.b[0])},   η = ${number(run.eta)}`;
    blocks = [block(words.mistake_if, test), block(words.then, move), block(words.starting_point, [start, standing(run, 0)[1]])];
    byId("position").replaceChildren(words.start);
  } else {
    const rows = run.culprits(step).map((i) => rowNumbers[i]);
    const test = run.row[step] < 0
      ? block(say("test_batch", { count: whole(rows.length) }), [...rule(run)[0], say("rows", { rows: listed(rows) })])
      : block(say("test", { row: rows[0] }), rowTest(run, step));
    blocks = [test, block(words.moving, update(run, step)), block(words.result, standing(run, step))];
    byId("position").replaceChildren(
      say("position", { step: whole(step), count: whole(run.updates) }), " ",
      html("span", {}, say("in_epoch", { epoch: whole(run.epoch[step]) })));
  }
  byId("arithmetic").replaceChildren(...blocks.flat(), ...remarks(run, step));
}
