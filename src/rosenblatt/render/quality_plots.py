"""Pictures of how good a model is: its confusion matrix, and its learning curve."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from rosenblatt.render.canvas import (
    CLASS_COLOURS,
    MUTED,
    legend_below,
    new_figure,
    save,
    short,
    tidy,
)
from rosenblatt.render.evaluation import ConfusionMatrix
from rosenblatt.render.text import percent
from rosenblatt.render.training import Trained

_MAX_WITH_COUNTS = 30
_MAX_NAMED = 100
_MAX_DRAWN = 1000


def save_confusion(path: Path, card: ConfusionMatrix) -> str | None:
    """Returns a note if a font is missing. Of very many classes, the commonest are drawn."""
    drawn = np.sort(np.argsort(-card.support, kind="stable")[:_MAX_DRAWN])
    counts, size = card.confusion[np.ix_(drawn, drawn)], len(drawn)
    names = [short(card.classes[place], 28) for place in drawn]
    longest = max(map(len, names))
    side = min(3.4 + 0.24 * size, 13) + 0.06 * longest
    figure = new_figure(side + 1.2, side)
    ax = figure.subplots()
    shares = counts / np.maximum(1, card.support[drawn])[:, None]
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    figure.colorbar(image, shrink=0.6, format=PercentFormatter(1), label="of the true class")
    title = f"{percent(card.accuracy)} right on {card.rows:,} rows"
    title += f" (the {size:,} commonest classes)" * (size < len(card.classes))
    ax.set(xlabel="predicted", ylabel="true", title=title)
    if size <= _MAX_NAMED:
        font = 10 if size <= _MAX_WITH_COUNTS else 7
        slant: dict[str, Any] = {
            "rotation": 45 if size <= _MAX_WITH_COUNTS else 90,
            "ha": "right",
            "va": "center",
        }
        slant = slant | {"rotation_mode": "anchor"} if size * longest > 36 else {}
        ax.set_xticks(range(size), names, fontsize=font, **slant)
        ax.set_yticks(range(size), names, fontsize=font)
    if size <= _MAX_WITH_COUNTS:
        for (i, j), count in np.ndenumerate(counts):
            if count or size <= 10:
                colour, font = "white" if shares[i, j] > 0.55 else "black", 10 if size <= 6 else 7
                ax.text(j, i, f"{count:,}", ha="center", va="center", color=colour, fontsize=font)
    return save(figure, path)


def save_learning_curve(path: Path, trained: Trained) -> str | None:
    """Would more epochs help; and, where it was measured, would more rows? Returns as above."""
    figure = new_figure(10.5 if trained.curve else 6.4, 4.4)
    axes = figure.subplots(1, 1 + bool(trained.curve), squeeze=False)[0]
    _draw_epochs(axes[0], trained)
    if trained.curve:
        _draw_rows(axes[1], trained)
    figure.suptitle(f"{short(Path(trained.source).name)}: {trained.model.algorithm} perceptron")
    return save(figure, path)


def _draw_epochs(ax: Axes, trained: Trained) -> None:
    mistakes = trained.model.fit.outcome.mistakes
    has_margin = trained.model.settings.get("margin")
    tidy(ax)
    marker = "o" if len(mistakes) <= 50 else ""
    ax.plot(np.arange(1, len(mistakes) + 1), mistakes, marker=marker, markersize=4, color="#222222")
    ax.set(xlabel="epoch", ylabel="rows wrong or within the margin" if has_margin else "mistakes")
    ax.set_ylim(0, 1.05 * max(1, mistakes.max()))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def _draw_rows(ax: Axes, trained: Trained) -> None:
    rows, fitted, tested = zip(*trained.curve, strict=True)
    tidy(ax)
    handles = [
        *ax.plot(rows, tested, "o-", color=CLASS_COLOURS[0], label=short(trained.test_rows, 30)),
        *ax.plot(rows, fitted, "s--", color=CLASS_COLOURS[1], label="training rows"),
        ax.axhline(trained.baseline_accuracy, color=MUTED, linestyle=":", label="baseline"),
    ]
    ax.set(xlabel="training rows", ylabel="accuracy", xlim=(0, None))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend_below(ax, handles)
