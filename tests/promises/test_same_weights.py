"""``train --algorithm NAME`` gives the weights of release 6404f15, to the bit.

weights.json has them for each command, as that release gave them for the invented rows below.
"""

import json
from datetime import date, timedelta
from pathlib import Path
from random import Random

import pytest

PINNED = json.loads(Path(__file__).with_name("weights.json").read_text("utf-8"))


def write_rows(name, count, seed):
    """Only ``random()`` is drawn from, whose sequence Python promises to keep."""
    draw, lines = Random(seed).random, ["size,price,town,day,side,grade"]
    for _ in range(count):
        size, price, town = 10 * draw(), 2000 * draw(), int(4 * draw())
        day = date(2024, 1, 1) + timedelta(int(400 * draw()))
        score = size - price / 250 + town + 2 * draw()
        cells = [
            "" if draw() < 0.05 else f"{size:.3f}",
            f'"{price:,.2f}"',
            ["Oslo", "Lima", "São Paulo", "?"][town],
            f"{day:%d/%m/%Y}",
            "+1" if score > 3.5 else "-1",
            "2" if score < 1 else "9" if score < 6 else "10",
        ]
        lines.append(",".join(cells))
    Path(name).write_bytes("\n".join([*lines, ""]).encode())


def write_data(name):
    if name == "small.csv":
        write_rows(name, 300, 0)
    elif name == "large.csv":  # of several chunks
        write_rows(name, 60_000, 1)
    else:
        for part in range(3):
            write_rows(f"part-{part}.csv", 2_000, 2 + part)


@pytest.mark.parametrize("command", PINNED)
def test_the_weights_are_the_releases(cli, request, command):
    arguments = command.split()
    if "--scheduler" in command:
        # These commands share one cluster, since starting it takes longer than they do.
        address = request.getfixturevalue("two_workers").scheduler_address
        arguments[arguments.index("local")] = address
    write_data(arguments[0])
    report = cli("train", *arguments, "-o", "m", "--json").json
    model = cli("inspect", "m", "--json").json
    found = report | {"coef": model["coef"], "intercept": model["intercept"]}
    assert {key: found[key] for key in PINNED[command]} == PINNED[command]
