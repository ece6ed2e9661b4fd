// The legend, which names only what the picture of this run has.

const LEGEND_CENTRE = [11, 10];
const LEGEND_LINE = "M2 10H20";

function showLegend(run) {
  const entries = [classEntry(run, 1), classEntry(run, -1)];
  entries.push(strokeEntry("boundary", LEGEND_LINE, words.now));
  if (run.points.columns.length <= 2 && run.lastStep > 0) {
    entries.push(strokeEntry(formerClass(run), LEGEND_LINE, words.before));
  }
  if (showsWidestPlane(run)) {
    entries.push(strokeEntry("widest", LEGEND_LINE, words.widest_plane));
    entries.push(strokeEntry("widest edges", LEGEND_LINE, words.its_margin));
  }
  if (run.lastStep > 0) {
    entries.push(strokeEntry("culprit", circle(LEGEND_CENTRE, 7), words.in_error));
  }
  if (run.steps[0].mistakeCount > 0) {
    entries.push(strokeEntry("ring", circle(LEGEND_CENTRE, 6), words.wrong_now));
  }
  byId("legend").replaceChildren(...entries);
}

function classEntry(run, sign) {
  const target = run.isDelta ? `t = ${deltaTarget(sign)}` : `y = ${signText(sign)}`;
  const text = `${className(run.points, sign)} (${target})`;
  return legendEntry(marker(sign, LEGEND_CENTRE, 6), text);
}

function strokeEntry(kind, path, text) {
  return legendEntry(svg("path", { class: kind, d: path }), text);
}

function legendEntry(shape, text) {
  return html("li", {}, svg("svg", { width: 22, height: 20 }, shape), text);
}
