// The book's table. Only the rows around the current step exist, so its length costs nothing.
const MAX_ALPHAS_SHOWN = 6;

// Each column's title, share of the width, and cell.
function tableColumns(run) {
  const row = (step) => (run.row[step] < 0 ? words.all : rowNumbers[run.row[step]]);
  const ownAlpha = (step) => (run.row[step] < 0 ? "" : number(run.alpha(step)[run.row[step]], digits));
  const digits = byId("record").clientWidth < 30 * rem() ? 4 : 6;
  const showsAllAlphas = run.isDual && X.length <= MAX_ALPHAS_SHOWN;
  return [
    [words.step_column, 2, whole],
    [words.epoch, 2.3, (step) => (step ? whole(run.epoch[step]) : "")],
    [words.row_column, 1.9, (step) => (step ? row(step) : "")],
    showsAllAlphas && ["α", 5, (step) => vector(run.alpha(step), digits)],
    run.isDual && !showsAllAlphas && run.order !== "batch" && ["αᵢ", 2.2, ownAlpha],
    run.w && !showsAllAlphas && ["w", 6.2, (step) => vector(run.w[step], digits)],
    ["b", 2.4, (step) => number(run.b[step], digits)],
    [words.loss, 3, (step) => number(run.loss[step], digits)],
    [words.mistakes, 3.2, (step) => whole(run.mistakeCount[step])],
  ].filter(Boolean);
}

function showTable(run, step) {
  const { tHead, tBodies } = byId("table"), shown = tableColumns(run);
  const total = shown.reduce((sum, [, share]) => sum + share, 0);
  tHead.replaceChildren(html("tr", {}, ...shown.map(([title, share]) =>
    html("th", { scope: "col", style: `width: ${(100 * share) / total}%` }, title))));

  const count = Math.min(run.last + 1, innerHeight > 60 * rem() ? 9 : innerHeight > 52 * rem() ? 7 : innerHeight > 49 * rem() ? 5 : 3);
  const first = clamp(step - (count >> 1), 0, run.last + 1 - count);
  tBodies[0].replaceChildren(...range(count).map((k) => {
    const at = first + k, mark = at === step ? { "aria-current": "step" } : { class: at > step ? "future" : "" };
    return html("tr", { "data-step": at, ...mark }, ...shown.map(([, , cell]) => html("td", {}, cell(at))));
  }));
}
