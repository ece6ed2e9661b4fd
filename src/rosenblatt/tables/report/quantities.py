"""How the reports of ``train`` and ``evaluate`` write a quantity and its errors."""

import numpy as np

from rosenblatt.common.report import percent
from rosenblatt.tables.targets.quantity import REPORTED_LEVEL, PlottedRows, QuantityMeasurement


def amount(number: float) -> str:
    """Write a number to four digits, or as a whole number.

    >>> amount(19798.4), amount(3.88123), amount(0.000012345)
    ('19,798', '3.881', '1.234e-05')
    """
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"


def error_rows(measured: QuantityMeasurement, rows: str, guess: float) -> list[list[str]]:
    """The table of a measurement on some ``rows``, beside always predicting ``guess``."""
    table = [
        ["RMSE", f"{amount(measured.rmse)} on {rows}"],
        ["Baseline", baseline_text(measured.rmse_of_guessing(guess), guess)],
        ["Mean error", f"{amount(measured.mae)}, up or down (MAE)"],
    ]
    if measured.r2 is not None:
        table.append(["R²", f"{measured.r2:.3f}; a perfect model has 1, and guessing has 0"])
    if measured.coverage is not None:
        held = f"those of {REPORTED_LEVEL:.0%} hold {percent(measured.coverage)} of the rows"
        table.append(["Intervals", held])
    return table


def baseline_text(rmse: float, guess: float) -> str:
    return f"{amount(rmse)} by always guessing the mean, {amount(guess)}"


def plotted_range(points: PlottedRows) -> tuple[float, float]:
    """The range of a plot of predicted against true. It leaves out freaks that would squash it."""
    values = np.append(points.true, points.predicted)
    low, high = np.quantile(values, [0.01, 0.99])
    reach = high - low
    usual = values[(low - reach <= values) & (values <= high + reach)] if reach else values
    return float(usual.min()), float(usual.max())
