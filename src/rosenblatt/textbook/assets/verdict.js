// How the run ends, and what the theory says of the points. It stays in sight at every step.

function showVerdict(run) {
  const { stopReason, rounding } = run.record;
  // A run that rounding has led astray gets no green mark, even if it converged.
  const kind = stopReason === "converged" && !rounding ? "good" : "";
  const ending = remark(
    kind,
    html("b", {}, stopSentence(run)),
    " ",
    unbroken(resultSentences(run)),
  );
  const theory = remark("plain", unbroken([...theorySentences(run), advice(run)]));
  byId("verdict").replaceChildren(ending, ...arithmeticRemarks(run), theory);
}

// Joins sentences, so that no line ends within an equation or within R/γ.
function unbroken(sentences) {
  const text = sentences.join(" ").trim().replaceAll(" = ", "\u00a0=\u00a0");
  const parts = text.split(/(\(R\/γ\))/).map((part) => {
    return part === "(R/γ)" ? html("span", { class: "whole" }, part) : part;
  });
  return html("span", {}, ...parts);
}

function stopSentence(run) {
  const { stopReason, epochs, updates, refused } = run.record;
  if (stopReason !== "no_mistake") {
    return say(stopReason, { epochs: whole(epochs) });
  }
  const row = run.points.rowNumbers[refused.row];
  return say("no_mistake", { row, step: whole(updates + 1), score: number(refused.score) });
}

function resultSentences(run) {
  const { stopReason, updates, final } = run.record;
  const { keep } = run.settings;
  const sentences = [];
  if (stopReason !== "overflow") {
    const vectorText = run.hasPlane ? `w = ${vector(final.w)}` : `α = ${vector(final.alpha)}`;
    const weights = `${vectorText}, b = ${number(final.b)}`;
    const values = { updates: whole(updates), weights, keep };
    sentences.push(say(keep === "last" ? "final" : "kept", values));
  }
  if (run.lastStep < updates) {
    sentences.push(say("cut_short", { count: whole(run.lastStep) }));
  }
  return sentences;
}

// Says if the run could not be exact, and where rounding decides.
function arithmeticRemarks(run) {
  const { isExact, rounding } = run.record;
  const content = [];
  if (run.settings.exact && !isExact && hasExactValues(run.settings)) {
    content.push(words.too_large_for_exact, " ");
  }
  if (rounding) {
    const button = html("button", { id: "to-rounding", type: "button" });
    button.textContent = say("to_rounding", { step: whole(rounding.step) });
    button.disabled = rounding.step > run.lastStep + 1;
    button.onclick = () => seek(rounding.step);
    content.push(words.differs_by_hand, " ", button);
  }
  return content.length > 0 ? [remark(rounding ? "" : "plain", ...content)] : [];
}

function theorySentences(run) {
  const { proof, rowNumbers } = run.points;
  if (proof.separable === null) {
    return [words.not_proved];
  }
  if (!proof.separable) {
    const twins = contradiction(run);
    if (twins === null) {
      return [words.no_plane];
    }
    return [say("same_point", { row: rowNumbers[twins[0]], other: rowNumbers[twins[1]] })];
  }
  const novikoff = say("novikoff", {
    margin: number(proof.margin, 4),
    radius: number(proof.radius, 4),
    bound: boundText(proof.bound),
  });
  return meetsNovikoffConditions(run) ? [novikoff] : [novikoff, words.uncovered];
}

// Two rows that are one point with two labels, or null.
function contradiction(run) {
  const { y } = run.points;
  const firstRowAt = new Map();
  for (const [i, x] of run.floatX.entries()) {
    const first = firstRowAt.get(String(x)) ?? i;
    if (y[first] !== y[i]) {
      return [first, i];
    }
    firstRowAt.set(String(x), first);
  }
  return null;
}

// JSON has no infinity, so Python writes a bound beyond the floats as null.
function boundText(bound) {
  if (!Number.isFinite(bound)) {
    return "> 1e308";
  }
  return bound >= 1e4 && bound < 1e15 ? whole(Math.round(bound)) : number(bound, 5);
}

function meetsNovikoffConditions(run) {
  const { start, startIntercept, hasIntercept, order } = run.settings;
  const isFromZero = [start, startIntercept].flat().every((value) => Number(value) === 0);
  const hasNoMargin = run.math.isZero(run.margin);
  return isFromZero && hasNoMargin && hasIntercept && run.hasPlane && order !== "batch";
}

// One piece of advice, or none. More epochs are advised only to a run that ran out of them.
function advice(run) {
  const { separable } = run.points.proof;
  const { stopReason } = run.record;
  if (separable === null || contradiction(run) !== null) {
    return "";
  }
  if (run.hasPlane && !separable) {
    return words.try_kernel;
  }
  if (!["cycle", "max_iter", "too_long"].includes(stopReason)) {
    return "";
  }
  if (!run.settings.hasIntercept) {
    return words.needs_intercept;
  }
  if (!run.hasPlane) {
    return stopReason === "max_iter" ? words.epochs_or_kernel : words.other_kernel;
  }
  return stopReason === "max_iter" ? words.needs_epochs : "";
}
