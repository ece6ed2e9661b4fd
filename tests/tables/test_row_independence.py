"""A row's answer depends on that row and the model alone."""

import csv
import io
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest

import rosenblatt

pytestmark = pytest.mark.filterwarnings("ignore::rosenblatt.errors.DataWarning")
FORMAT_1 = Path(__file__).parents[1] / "promises" / "format-1"
#: Cells that can be read in two ways, beside cells that would seem to tell which.
NUMBERS = ["1,125", "1.125", "48,000", "2.400", "0.5", "0,5", "1,234.5", "1.234,5", "7", "", "NA"]
DATES = [
    "02/11/2024",
    "01/13/2024",
    "13/01/2024",
    "03.04.2024",
    "12/03/58",
    "45306",
    "2024-05-06",
    "",
]
KINDS = ["web", "Web ", "shop", "1,2", "1.0", "none", "Total", ""]
WORDS = ["fits well", "too small", "很好看 great value", "1,5", ""]
NAMES = ["ordered", "price", "channel", "comment", "returned"]


def written(name, rows):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([NAMES, *rows])
    return name


def awkward_rows(random, count):
    pools = (DATES, NUMBERS, KINDS, WORDS, ["no", "yes"])
    return [list(map(random.choice, pools)) for _ in range(count)]


def plain_rows(day_first, mark):
    random, rows = Random(1), []
    for row in range(60):
        day, month = random.randint(1, 28), random.randint(1, 12)
        when = f"{day}/{month}/2024" if day_first else f"{month}/{day}/2024"
        price = f"{random.uniform(0, 9):.2f}".replace(".", mark)
        comment = f"{random.choice(WORDS[:3])} for order {row}"
        rows.append([when, price, random.choice(KINDS[:3]), comment, ["no", "yes"][row % 2]])
    return rows


@pytest.fixture(
    scope="module",
    params=["day first, commas", "month first, dots", "format 1", "format 1, hashed"],
)
def model(request, tmp_path_factory):
    if "format 1" in request.param:
        return FORMAT_1 / f"table-{'hashed-text' if 'hashed' in request.param else 'mixed'}.model"
    rows = plain_rows(*((True, ",") if "day" in request.param else (False, ".")))
    folder = tmp_path_factory.mktemp("model")
    rosenblatt.train(written(folder / "train.csv", rows), output=folder / "m")
    return folder / "m"


def scores(cli, model, *files):
    done = cli("predict", model, *files, "--scores")
    assert done.code == 0, done.err
    return [float(row["score"]) for row in csv.DictReader(io.StringIO(done.out))]


def test_any_subset_order_or_chunking_gives_each_row_its_own_score(cli, model, monkeypatch):
    random, loaded = Random(0), rosenblatt.load(model)
    rows = awkward_rows(random, 30)
    alone = [scores(cli, model, written("one.csv", [row]))[0] for row in rows]
    assert len(set(alone)) > 20
    for _ in range(12):
        chosen = random.choices(range(len(rows)), k=random.randint(2, 40))
        part, expected = [rows[k] for k in chosen], [alone[k] for k in chosen]
        monkeypatch.setattr("rosenblatt.tables.predict._SCORES_AT_ONCE", random.randint(1, 80))
        cut = random.randrange(1, len(part))
        assert scores(cli, model, written("all.csv", part)) == expected
        files = written("a.csv", part[:cut]), written("b.csv", part[cut:])
        assert scores(cli, model, *files) == expected
        assert loaded.decision_function("all.csv").tolist() == expected
        assert loaded.decision_function(pd.DataFrame(part, columns=NAMES)).tolist() == expected
        right = [
            (score > 0) == (row[-1] == "yes") for score, row in zip(expected, part, strict=True)
        ]
        assert cli("evaluate", model, *files, "--json").json["accuracy"] == np.mean(right)


def test_a_date_has_one_answer_all_along_a_long_file(cli, model, monkeypatch):
    monkeypatch.setattr("rosenblatt.io.source._BLOCK_CHARACTERS", 20_000)
    same = ["02/11/2024", "1,125", "web", "fits well", "no"]
    other = ["01/13/2024", "0.5", "1,2", "", "no"], ["13/01/2024", "0,5", "1,2", "", "no"]
    rows = [same] * 3000 + [other[0]] + [same] * 3000 + [other[1]] + [same] * 100
    found = scores(cli, model, written("long.csv", rows))
    assert len({score for score, row in zip(found, rows, strict=True) if row is same}) == 1


def test_a_cluster_reads_every_part_as_training_settled(cli, two_workers):
    """Only the first part shows the order and the mark. Alone, the second would be misread."""
    first = plain_rows(True, ",")
    second = [
        [f"{1 + n % 12}/{1 + n // 5}/2024", f"{1 + n % 8},125", *r[2:]] for n, r in enumerate(first)
    ]
    files = written("1.csv", first), written("2.csv", second)
    test = written("test.csv", awkward_rows(Random(0), 200))
    flags = ("--test", test, "--json", "-o")
    report = cli("train", *files, "--scheduler", two_workers.scheduler_address, *flags, "far").json
    assert report["test_accuracy"] == cli("evaluate", "far", test, "--json").json["accuracy"]
    assert cli("train", *files, *flags, "near").code == 0
    far, near = (rosenblatt.load(name).transform(test)[:, :2].toarray() for name in ("far", "near"))
    np.testing.assert_allclose(far, near, rtol=1e-9)


def test_a_dask_frame_is_scored_alike_in_any_partitions(model, client):
    dd = pytest.importorskip("dask.dataframe")
    frame, loaded = pd.DataFrame(awkward_rows(Random(0), 40), columns=NAMES), rosenblatt.load(model)
    for count in (1, 7):
        parts = dd.from_pandas(frame, npartitions=count)
        found = parts.map_partitions(loaded.decision_function, meta=np.array([0.0])).compute()
        assert found.tolist() == loaded.decision_function(frame).tolist()
