// How the run ends, and what the theory says of the points. It stays in sight at every step.
function ending(run) {
  const values = { epochs: whole(run.epochs), updates: whole(run.updates), step: whole(run.updates + 1) };
  if (run.stopReason === "no_mistake") Object.assign(values, { row: rowNumbers[run.stopRow], score: number(run.stopScore) });
  const weights = `${run.finalW ? `w = ${vector(run.finalW)}` : `α = ${vector(run.finalAlpha)}`}, b = ${number(run.finalB)}`;
  const result = run.stopReason === "overflow" ? "" : say(run.keep === "last" ? "final" : "kept", { ...values, weights, keep: run.keep });
  const lack = run.last < run.updates ? say("cut_short", { count: whole(run.last) }) : "";
  return [html("b", {}, say(run.stopReason, values)), ` ${result} ${lack}`];
}

function theory(run) {
  const isStuck = ["cycle", "max_iter", "too_long"].includes(run.stopReason);
  if (proof.separable === null) return words.not_proved;
  if (proof.separable) {
    const bound = !proof.bound ? "> 1e308" : proof.bound >= 1e4 && proof.bound < 1e15 ? whole(Math.round(proof.bound)) : number(proof.bound, 5);
    const advice = isStuck && !run.kernel ? words[run.hasIntercept ? "needs_epochs" : "needs_intercept"] : "";
    const isFromZero = [run.start, run.startIntercept].flat().every((value) => value === 0);
    const isCovered = isFromZero && run.hasIntercept && !run.kernel && run.order !== "batch" && !(run.margin && run.algorithm === "primal");
    const facts = { margin: number(proof.margin, 4), radius: number(proof.radius, 4), bound };
    return [say("novikoff", facts), isCovered ? "" : words.uncovered, advice].filter(Boolean).join(" ");
  }
  const first = new Map(), clash = X.findIndex((x, i) => y[first.get(String(x)) ?? (first.set(String(x), i), i)] !== y[i]);
  if (clash >= 0) return say("same_point", { row: rowNumbers[first.get(String(X[clash]))], other: rowNumbers[clash] });
  return `${words.no_plane} ${run.kernel ? (isStuck ? words.other_kernel : "") : words.try_kernel}`;
}

function showVerdict(run) {
  const unbroken = (text) => text.replaceAll(" = ", "\u00a0=\u00a0");
  const [reason, result] = ending(run);
  byId("verdict").replaceChildren(
    html("p", { class: run.stopReason === "converged" ? "remark good" : "remark" }, reason, unbroken(result)),
    html("p", { class: "remark plain" }, ...unbroken(theory(run)).split(/(\(R\/γ\))/).map((part, k) => (k % 2 ? html("span", { class: "whole" }, part) : part))));
}
