"""The chart of speed.py's result."""

import matplotlib as mpl
from matplotlib.figure import Figure
from timing import duration

COLOURS = {"rosenblatt": "#0072b2", "mlpack": "#e69f00", "scikit-learn": "#999999"}
SHAPES = {
    "narrow": "1,000,000 × 20",
    "wide": "200,000 × 256",
    "digits": "MNIST, 10 classes",
    "sparse": "400,000 × 262,144",
    "sonar": "275,227 epochs",
}


def draw(times, path):
    """``times`` has each contender's seconds, by workload."""
    figure = Figure(figsize=(7.5, 1.1 + 0.68 * len(times)), layout="constrained")
    axes = figure.subplots()
    for offset, (who, colour) in enumerate(COLOURS.items(), -1):
        ran = {row: each for row, each in enumerate(times.values()) if who in each}
        ratios = [each["scikit-learn"] / each[who] for each in ran.values()]
        places = [row + 0.28 * offset for row in ran]
        bars = axes.barh(places, ratios, 0.26, color=colour, label=who if ran else None)
        words = [
            f"{ratio:.1f}×  ({duration(each[who])})"
            for ratio, each in zip(ratios, ran.values(), strict=True)
        ]
        axes.bar_label(bars, words, padding=4, fontsize=8.5)
    axes.set_yticks(range(len(times)), [f"{name}\n{SHAPES[name]}" for name in times])
    axes.invert_yaxis()
    axes.margins(x=0.2, y=0.02)
    axes.set_xlabel("speed of fit on one thread, as a multiple of scikit-learn's")
    axes.set_title("scikit-learn's weights, to the bit, sooner", loc="left", fontweight="bold")
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(left=False)
    axes.legend(frameon=False, loc="center right")
    with mpl.rc_context({"svg.hashsalt": "speed"}):
        figure.savefig(path, dpi=130, metadata={"Date": None} if path.endswith(".svg") else None)
