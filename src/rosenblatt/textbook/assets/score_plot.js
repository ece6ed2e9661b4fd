// Rows of more than two columns, each at its score. The boundary stays at 0, and the points move.
class ScorePlot extends Plot {
  constructor(run) {
    super(run, [words.score, words.row_column]);
    this.scoresOfRows = run.scorer(X);
  }

  show(step) {
    const scores = [...this.scoresOfRows(step)], reach = 1.15 * Math.max(...scores.map(Math.abs)) || 1;
    const [first, last] = [rowNumbers[0], rowNumbers.at(-1)], spare = 0.05 * (last - first) + 0.5;
    this.lay([[-reach, first - spare], [reach, last + spare]], scores.map((score, i) => [score, rowNumbers[i]]));
    this.mark(step);
    this.draw(this.corners.map(([score]) => score));
    byId("caption").textContent = "";
  }
}
