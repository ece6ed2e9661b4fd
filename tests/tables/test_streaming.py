"""train --stream: the in-memory result, from chunks, and after a kill."""

import gzip
import io
import subprocess
import sys
import time
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt.learning.dataset import Batch
from rosenblatt.models.file import read_model
from rosenblatt.tables.sources import disk as run
from rosenblatt.tables.sources import scan as sample
from rosenblatt.tables.sources import store
from rosenblatt.tables.splits import Holdout, quotas

#: For a test in which any model will do. Choosing a good one would take most of its time.
QUICK = ("--units", "linear", "--eta", 1, "--epochs", 2)


@pytest.fixture
def small_chunks(monkeypatch):
    """So that a small file takes the path of a large one."""
    monkeypatch.setattr("rosenblatt.io.source._HEAD_BYTES", 2048)
    monkeypatch.setattr("rosenblatt.io.source._BLOCK_CHARACTERS", 10_000)
    monkeypatch.setattr("rosenblatt.io.formats.parquet._CELLS_A_BATCH", 2000)
    monkeypatch.setattr(store, "BATCH_BYTES", 40_000)
    monkeypatch.setattr(sample, "_MAX_ROWS", 300)


def mixed_frame(rows=2000, seed=0):
    random = np.random.default_rng(seed)
    label = random.integers(3, size=rows)
    words = np.array(["red", "green", "blue", "small", "large", "old", "new", "wet", "dry"])
    picks = (random.integers(4, size=(rows, 5)) + 2 * label[:, None]).tolist()
    return pd.DataFrame(
        {
            "size": np.where(random.random(rows) < 0.1, np.nan, random.normal(label).round(3)),
            "town": random.choice(["Oslo", "Lima", "Pune", ""], rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows) % 700, "D"),
            "remark": [" ".join(words[pick]) for pick in picks],
            "label": np.array(["a", "b", "c"])[label],
        }
    )


def write_parts(frame, count, header=lambda part: True):
    Path("parts").mkdir()
    for part, rows in enumerate(np.array_split(np.arange(len(frame)), count)):
        frame.iloc[rows].to_csv(f"parts/{part}.csv", index=False, header=header(part))


def listing(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def assert_same_model(one, other):
    one, other = rosenblatt.load(one), rosenblatt.load(other)
    assert one.get_feature_names_out().tolist() == other.get_feature_names_out().tolist()
    assert one.estimator_.coef_.any() and one.n_updates_ == other.n_updates_
    np.testing.assert_allclose(one.estimator_.coef_, other.estimator_.coef_, atol=1e-8)
    np.testing.assert_allclose(one.estimator_.intercept_, other.estimator_.intercept_, atol=1e-8)


def same_in_file_order(cli, streamed, whole, *flags):
    flags = ("--no-shuffle", "--holdout", 0, "--epochs", 3, "--json", *flags)
    flags += ("--algorithm", "averaged") * ("--algorithm" not in flags)
    ours = cli("train", streamed, "--stream", "-o", "streamed", *flags)
    assert ours.json == cli("train", whole, "-o", "whole", *flags).json
    assert_same_model("streamed", "whole")
    assert not Path("streamed.checkpoint").exists()
    return ours


@pytest.mark.usefixtures("small_chunks")
class TestSameAsInMemory:
    @pytest.mark.parametrize(
        "flags",
        [
            (),
            ("--activation", "logistic"),
            ("--class-weight", "balanced", "--classes", "a,c", "--drop", "day"),
            ("--algorithm", "primal", "--keep", "average", "--init", "random", "--no-scale"),
            ("--algorithm", "primal", "--label", "town", "--categorical", "size"),
        ],
    )
    def test_csv(self, cli, flags):
        mixed_frame().to_csv("all.csv", index=False)
        same_in_file_order(cli, "all.csv", "all.csv", *flags)

    def test_parquet(self, cli):
        mixed_frame().to_parquet("all.parquet")
        same_in_file_order(cli, "all.parquet", "all.parquet")

    def test_libsvm_that_grows_wider(self, cli):
        random = np.random.default_rng(0)
        lines = [
            f"{n % 2} {1 + n % 2}:{random.normal(1):.2f} {3 + n // 50}:{random.random():.2f}\n"
            for n in range(3000)
        ]
        Path("rows.gz").write_bytes(gzip.compress("".join(lines).encode()))
        assert same_in_file_order(cli, "rows.gz", "rows.gz").json["features"] == 62

    @pytest.mark.parametrize("header", [lambda part: True, lambda part: part == 0])
    def test_parts(self, cli, header):
        frame = mixed_frame()
        frame.to_csv("all.csv", index=False)
        write_parts(frame, 12, header)
        Path("parts/00.csv").touch()
        frame[:0].to_csv("parts/99.csv", index=False)
        notes = same_in_file_order(cli, "parts/*.csv", "all.csv").err
        assert "parts/00.csv has no rows" in notes and notes.count("is read with") <= 2

    def test_columns_that_show_their_kind_late(self, cli):
        frame = mixed_frame(4000)[["label"]]
        frame.insert(0, "code", [f"0{n % 90}" if n < 1500 else f"K{n % 7}" for n in range(4000)])
        frame.insert(0, "rare", [None] * 3998 + [1.5, 2.5])
        frame.insert(0, "comma", [f"1,{n % 900 + 100}" if n < 2000 else "2,5" for n in range(4000)])
        frame.to_csv("all.csv", index=False, sep=";")
        used = same_in_file_order(cli, "all.csv", "all.csv").json["columns"]
        assert used == ["comma", "rare", "code"]

    def test_standard_input(self, cli):
        text = mixed_frame().to_csv(index=False).encode()
        Path("all.csv").write_bytes(text)
        assert cli("train", "-", "--stream", *QUICK, "-o", "piped", stdin=text).code == 0
        assert cli("train", "all.csv", "--stream", *QUICK, "-o", "named").code == 0
        assert_same_model("piped", "named")


def test_sorted_spambase_in_ten_chunks_trains_as_well(cli, shared, monkeypatch):
    frame = pd.read_csv(shared / "data" / "tabular" / "spambase.data.gz", header=None)
    assert frame[57].is_monotonic_decreasing
    frame[4::5].to_csv("test.csv", index=False, header=False)
    frame = frame.drop(frame.index[4::5])
    frame.to_csv("all.csv", index=False, header=False)
    write_parts(frame, 10, lambda part: False)
    monkeypatch.setattr(store, "BATCH_BYTES", frame.size * 8 // 10)
    streamed = cli("train", "parts/*", "--stream", "--test", "test.csv", "--json").json
    whole = cli("train", "all.csv", "--test", "test.csv", "--json").json
    assert streamed["test_accuracy"] == pytest.approx(whole["test_accuracy"], abs=0.005)


@pytest.mark.parametrize("runs", [10, 600])
def test_every_batch_of_sorted_rows_mirrors_the_whole(monkeypatch, runs):
    monkeypatch.setattr(store, "BATCH_BYTES", 12 * 512)
    ids = np.arange(runs * 512)
    labels = (ids >= 0.9 * len(ids)).astype(np.int32)
    files, index = (
        {name: io.BytesIO() for name in store.ARRAYS},
        store.StoreIndex(np.zeros(2, int), np.zeros(2), 1),
    )
    writer = store.StoreWriter(files, index, seed=0)
    for rows in np.split(ids, 2 * runs):
        writer.add(Batch(rows[:, None] * 1.0, labels[rows]))
    first, second = (list(store.Store(files, index).batches(seed)) for seed in (1, 2))
    whole = Batch.join(*first)
    assert np.array_equal(np.sort(whole.X.ravel()), ids)
    assert np.array_equal(whole.labels, labels[whole.X.ravel().astype(int)])
    assert len(first) == runs and all(0.08 < batch.labels.mean() < 0.12 for batch in first)
    assert len(np.intersect1d(first[0].X, second[0].X)) < 150


def test_the_holdout_does_not_depend_on_the_chunks():
    labels = np.random.default_rng(0).choice(4, 5000, p=[0.7, 0.29, 0.009, 0.001])
    counts = np.bincount(labels)
    wanted = quotas(counts, 0.2)
    at_once, holdout = Holdout(counts, wanted, 7).pick(labels), Holdout(counts, wanted, 7)
    assert np.bincount(labels[at_once], minlength=4).tolist() == wanted.tolist()
    assert np.array_equal(np.hstack([holdout.pick(c) for c in np.array_split(labels, 9)]), at_once)
    later = Holdout(counts, wanted, 7, np.bincount(labels[:900], minlength=4)).pick(labels[900:])
    assert np.array_equal(later, at_once[900:])
    assert 0.1 < Holdout(counts, wanted, 8).pick(labels)[at_once].mean() < 0.3


def test_held_rows_reach_the_saved_model_and_not_the_measured_one(cli, small_chunks):
    frame = mixed_frame()
    frame["remark"] += [f" only{n // 3}" for n in range(len(frame))]
    frame.to_csv("all.csv", index=False)
    command = ("train", "all.csv", "--stream", "--epochs", 2)
    measured = cli(*command, "--json").json
    saved = cli(*command, "--json", "-o", "saved").json
    assert measured["features"] < saved["features"]
    assert measured["test_accuracy"] == saved["test_accuracy"] > 0.9
    cli(*command, "--holdout", 0, "-o", "whole")
    assert_same_model("saved", "whole")


def test_the_text_is_read_once(cli, monkeypatch):
    from rosenblatt.io.source import Source

    mixed_frame(200).to_csv("all.csv", index=False)
    reads, blocks = [], Source.blocks
    monkeypatch.setattr(Source, "blocks", lambda *given: reads.append(1) or blocks(*given))
    assert cli("train", "all.csv", "--stream", "-o", "model", "--json").json["epochs"] > 1
    assert len(reads) == 1


def test_a_large_vocabulary_is_hashed(cli, shared, monkeypatch):
    data = shared / "data" / "text" / "SMSSpamCollection.tsv"
    flags = ("train", data, "--label", 1, "--stream", "--json")
    by_name = cli(*flags).json
    monkeypatch.setattr("rosenblatt.features.columns.vocabulary.MAX_TERMS_COUNTED", 20_000)
    hashed = cli(*flags, "-o", "hashed").json
    assert by_name["features"] < hashed["features"] == 2**20
    assert hashed["test_accuracy"] == pytest.approx(by_name["test_accuracy"], abs=0.005)
    evaluated = cli("evaluate", "hashed", data, "--json").json
    assert evaluated["accuracy"] == hashed["train_accuracy"]
    assert 'the word "txt" in x2' in cli("inspect", "hashed").out


def test_surveys_of_parts_add_up_within_their_bounds(monkeypatch):
    from rosenblatt.features.columns import ColumnOptions, infer_column_types
    from rosenblatt.features.encoder import ColumnStats
    from rosenblatt.io.frames import table_of
    from rosenblatt.io.table import Schema

    monkeypatch.setattr("rosenblatt.features.columns.vocabulary.MAX_TERMS_COUNTED", 500)
    monkeypatch.setattr("rosenblatt.features.encoder.MAX_LEVELS", 20)
    frame = mixed_frame(900).drop(columns="label")
    frame.loc[300:599, "remark"] += [f" w{n}" for n in range(300)]
    frame["town"] = [f"rare{n}" if n % 2 else "common" for n in range(900)]
    table = table_of(frame, "X")
    plan = infer_column_types(table, table.names, ColumnOptions(), print)
    whole, *parts = (ColumnStats(plan, bounded=True) for _ in range(4))
    whole.add(table)
    for part, rows in zip(parts, np.split(np.arange(900), 3), strict=True):
        part.add(table.take(rows))
    parts[0].absorb(parts[1])
    parts[0].absorb(parts[2])
    towns = parts[0]._narrow["town"].counts
    assert len(towns) <= 40 and towns["common"] == 450
    ours, theirs = (s.encoder(Schema(table.names, plan.used), 50) for s in (parts[0], whole))
    assert ours.wide[0].n_features == 2**16 and np.array_equal(ours.wide[0].idf, theirs.wide[0].idf)
    assert ours.narrow[0].scale == pytest.approx(frame["size"].std(ddof=0))


class Broken(BaseException):
    pass


def write_resumed_rows(seed):
    mixed_frame(700, seed).to_csv("all.csv", index=False)


@pytest.fixture
def broken_run(cli, small_chunks, monkeypatch):
    """Train until so many epochs are saved, and return the command."""
    write_resumed_rows(seed=0)

    def train(epochs, *flags):
        command = ("train", "all.csv", "--stream", "--epochs", 4, "--json", *flags)
        begun, epoch = iter(range(100)), run._epoch

        def breaking(*given):
            if next(begun) == epochs:
                raise Broken
            return epoch(*given)

        with monkeypatch.context() as patch, pytest.raises(Broken):
            patch.setattr(run, "_epoch", breaking)
            cli(*command, "-o", "model")
        return (*command, "-o", "model")

    return train


@pytest.mark.parametrize(
    ("epochs", "flags"),
    [(0, ()), (2, ()), (4, ()), (7, ()), (2, ("--algorithm", "primal", "--no-shuffle"))],
)
def test_resuming_gives_the_same_file_without_reading_again(
    cli, broken_run, monkeypatch, epochs, flags
):
    command = broken_run(epochs, *flags)
    unbroken = cli(*command[:-1], "unbroken")
    monkeypatch.delattr("rosenblatt.io.source.Source.blocks")
    resumed = cli(*command, "--resume")
    assert resumed.json == unbroken.json
    assert f"goes on after epoch {epochs - 4 * (epochs > 4)}." in resumed.err
    assert Path("model").read_bytes() == Path("unbroken").read_bytes()
    assert listing() == ["all.csv", "model", "unbroken"]


def test_resuming_after_a_real_kill(cli):
    mixed_frame().drop(columns="remark").to_csv("all.csv", index=False)
    command = ["train", "all.csv", "--stream", "--epochs", "120", "--holdout", "0"]
    command += ["--algorithm", "averaged", "-o"]
    assert cli(*command, "unbroken").code == 0
    child = [sys.executable, "-m", "rosenblatt", *command, "model"]
    with subprocess.Popen(child, stderr=subprocess.DEVNULL) as process:
        while not Path("model.checkpoint/progress").exists() and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    assert not Path("model").exists()
    assert "goes on after epoch" in cli(*command, "model", "--resume").err
    assert Path("model").read_bytes() == Path("unbroken").read_bytes()


def flip_a_byte(path):
    content = bytearray(Path(path).read_bytes())
    content[len(content) // 2] ^= 1
    Path(path).write_bytes(content)


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (lambda: None, ("--seed", 1), "--seed is not as it was"),
        (lambda: None, ("--drop", "town"), "--drop is not as it was"),
        (lambda: write_resumed_rows(seed=1), (), "all.csv has changed"),
        (lambda: flip_a_byte("model.checkpoint/train.columns"), (), "its rows have changed"),
        (lambda: flip_a_byte("model.checkpoint/progress"), (), "checksum of its progress"),
        (lambda: flip_a_byte("model.checkpoint/setup"), (), "checksum of its setup"),
        (lambda: Path("model.checkpoint/all.values").unlink(), (), "it is damaged"),
    ],
)
def test_a_checkpoint_of_another_run_is_refused(cli, broken_run, change, flags, message):
    command = broken_run(1, "--units", "linear")
    change()
    refused = cli(*command, *flags, "--resume")
    assert refused.code == 2 and message in refused.err and "Leave out --resume" in refused.err
    Path("model.checkpoint/notes.txt").touch()
    assert "Starting afresh" in cli(*command, *flags).err
    assert listing("model.checkpoint") == ["notes.txt"] and read_model(Path("model"))


def test_a_bad_cell_is_named_by_its_part_and_line(cli, small_chunks):
    frame = mixed_frame().astype({"size": object})
    frame.loc[1777, "size"] = "tall"
    write_parts(frame, 2)
    for rows in (300, 50_000):  # missed by the sample, and in it
        sample._MAX_ROWS = rows
        refused = cli("train", "parts/*", "--stream", "-o", "model")
        assert refused.code == 2 and "'tall' is not a number" in refused.err
        assert "parts/1.csv" in refused.err and "line 779" in refused.err
        assert listing() == ["parts"]


def test_rows_without_a_label_are_counted(cli, small_chunks):
    frame = mixed_frame()
    frame.loc[[1200, 1900], "label"] = ["?", ""]
    write_parts(frame, 2)
    done = cli("train", "parts/*", "--stream", *QUICK, "--json")
    assert done.json["rows"] == 1998
    assert "Left out 2 rows with no label, first at parts/1.csv, line 202." in done.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("parts/*.tsv --stream", "No file matches"),
        ("parts --stream", "is a directory. Name its parts"),
        ("parts/*.csv --stream -o parts/1.csv", "is an input"),
        ("parts/* --stream", "parts/other does not have the columns of the first part"),
        ("parts/0.csv --stream --algorithm dual", "--algorithm must be 'averaged' or 'primal'"),
        ("parts/0.csv --stream --algorithm primal --keep pocket", "--keep must be"),
        ("parts/0.csv --stream --cv 3", "--cv does not go with --stream"),
        ("parts/0.csv --stream --classes a,z", "--classes names 'z'"),
        ("parts/0.csv --stream --test parts/other -o model", "lacks the columns"),
        ("parts/0.csv --stream --test nowhere.csv", "No such file"),
        ("parts/0.csv --stream --resume", "--resume needs the -o"),
        ("- --stream --resume -o model", "--resume needs the data in files"),
        ("parts/0.csv --stream --scheduler local", "Give one"),
    ],
)
def test_refusals(cli, arguments, message):
    write_parts(mixed_frame(100), 2)
    Path("parts/other").write_text("u,v\n1,a\n2,b\n")
    refused = cli("train", *arguments.split())
    assert refused.code == 2 and message in refused.err
    assert listing() == ["parts"]


def test_a_full_disk_is_explained(cli, monkeypatch):
    def fill(self):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(store.StoreWriter, "flush", fill)
    mixed_frame(100).to_csv("all.csv", index=False)
    refused = cli("train", "all.csv", "--stream", "-o", "model")
    assert refused.code == 2 and "Cannot keep the rows in .: No space left" in refused.err
    assert listing() == ["all.csv"]


@pytest.mark.parametrize("name", ["all.csv", "all.csv.gz"])
def test_a_file_that_will_not_fit_is_sent_to_stream(cli, monkeypatch, name):
    pd.DataFrame(np.random.default_rng(0).integers(9, size=(20_000, 10))).to_csv(name, index=False)
    monkeypatch.setattr(
        "rosenblatt.tables.sources.memory.memory_size", lambda: 1_000_000
    )  # X takes 1.4 MB
    refused = cli("train", name)
    assert refused.code == 2 and "Add --stream" in refused.err
    for memory, is_tight in ((3_000_000, True), (8_000_000, False)):
        monkeypatch.setattr(
            "rosenblatt.tables.sources.memory.memory_size", lambda memory=memory: memory
        )
        done = cli("train", name, *QUICK)
        assert done.code == 0 and ("add --stream" in done.err) == is_tight


@pytest.mark.parametrize("verb", ["predict", "evaluate"])
@pytest.mark.parametrize("jobs", [1, 2])
def test_predict_and_evaluate_hold_a_chunk_a_thread(cli, small_chunks, monkeypatch, verb, jobs):
    from rosenblatt.tables import predict as loading

    # The search for totals keeps a fixed number of cells, which is more than this file has.
    monkeypatch.setattr("rosenblatt.io.formats.grid._CELLS_KEPT", 0)

    mixed_frame().to_csv("all.csv", index=False)
    cli("train", "all.csv", *QUICK, "-o", "model")
    columns, held, read = [], [], loading.read_chunks

    def watched(*given):
        for chunk in read(*given):
            held.append(sum(column() is not None for column in columns))
            columns.append(weakref.ref(chunk.columns["size"].codes))
            yield chunk

    monkeypatch.setattr(loading, "read_chunks", watched)
    assert cli(verb, "model", "all.csv", "--jobs", jobs).code == 0
    assert len(held) > 8 and max(held) <= 1 + jobs
