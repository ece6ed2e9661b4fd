// Rows of more than two columns, each at its score. The boundary stays at 0, and the points move.

class ScorePlot extends Plot {
  constructor(run) {
    super(run, [words.score, words.row_column]);
    this.scoresAt = run.scorer(run.floatX);
  }

  show(step) {
    const { rowNumbers } = this.points;
    const scores = this.scoresAt(step);
    const reach = 1.15 * Math.max(...scores.map(Math.abs)) || 1;
    const spare = 0.05 * (rowNumbers.at(-1) - rowNumbers[0]) + 0.5;
    const low = [-reach, rowNumbers[0] - spare];
    const high = [reach, rowNumbers.at(-1) + spare];
    const positions = scores.map((score, i) => [score, rowNumbers[i]]);
    this.layOut([low, high], positions, 1);
    this.markMistakes(step);
    this.drawBoundary(this.grid.nodes.map(([score]) => score));
    byId("caption").textContent = "";
  }
}
