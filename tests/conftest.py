import contextlib
import functools
import gc
import io
import json
import logging
import os
import shutil
import signal
import sys
import threading
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from random import Random

import pytest


def pytest_collection_finish():
    """What is loaded by now lives to the end, and searching it for garbage would be wasted."""
    gc.freeze()
    gc.set_threshold(20_000)  # as the command has it


def pytest_sessionfinish(session):
    """With ROSENBLATT_NO_SKIPS set, as in CI, a missing browser or data set fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("ROSENBLATT_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("ROSENBLATT_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("needs the shared data sets: set ROSENBLATT_SHARED to their folder")
    return folder.resolve()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL server of our own, on a private socket. Call it with a query and a frame."""
    import databases

    programs = databases.postgres_programs()
    if not programs:
        pytest.skip("needs PostgreSQL's server programs")
    with databases.postgres_server(programs) as server:
        yield server


@pytest.fixture(scope="module")
def two_workers():
    """A cluster of two processes on loopback."""
    distributed = pytest.importorskip("distributed")
    dask = pytest.importorskip("dask")
    options = {
        # Nobody reads what Dask measures of itself.
        "distributed.worker.profile.enabled": False,
        "distributed.admin.tick.interval": "500ms",
        # By default a worker hands each freed array back to the system, and pays to get it again.
        "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    }
    with (
        dask.config.set(options),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


@pytest.fixture
def client(two_workers):
    with two_workers.get_client() as client:
        client.wait_for_workers(2, timeout=60)
        yield client


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def frame(self):
        import pandas as pd

        assert self.code == 0, self.err
        return pd.read_csv(io.StringIO(self.out))


@pytest.fixture(scope="session")
def _shared_parser():
    """Makes each parser once. Making it anew would take most of a short command's time."""
    from rosenblatt.cli.main import VERBS, build
    from rosenblatt.common.messages import language

    # The language and the verbs are part of the key, since a test may change either.
    @functools.cache
    def parser(first_word, lang, verbs):
        return build(first_word)

    return lambda first_word="": parser(first_word, language.get(), tuple(VERBS.items()))


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path, _shared_parser):
    """Run the command line in this process, in an empty folder."""
    from rosenblatt.cli.main import run

    monkeypatch.setattr("rosenblatt.cli.main.build", _shared_parser)
    monkeypatch.chdir(tmp_path)

    def call(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        return Finished(code, *capsys.readouterr())

    return call


@pytest.fixture
def refused(cli):
    """Run a command that must end as bad input does, and give its one message."""

    def call(*arguments, stdin=b""):
        done = cli(*arguments, stdin=stdin)
        errors = [line for line in done.err.splitlines() if line.startswith("error: ")]
        assert (done.code, len(errors), done.out) == (2, 1, ""), done
        return errors[0]

    return call


@pytest.fixture
def write(tmp_path):
    """Write a file in the folder where ``cli`` runs. In text, " / " is a line break."""

    def call(name, content):
        if isinstance(content, str):
            content = content.replace(" / ", "\n").encode()
        (tmp_path / name).write_bytes(content)
        return name

    return call


@pytest.fixture(scope="session")
def _shop_bytes():
    random = Random(0)
    lines = ["code,spend,age,city,joined,shop,review,fate"]
    for row in range(120):
        stays = row % 3 > 0
        spend = round(random.uniform(55, 100) if stays else random.uniform(0, 45), 2)
        age = "" if row % 10 == 5 else random.randint(18, 80)
        city = random.choice(["Oslo", "Lima", "São Paulo"])
        joined = date(2023, 1, 1) + timedelta(random.randint(0, 600))
        words = random.sample(["the", "parcel", "came", "today", "by", "post", "again"], 4)
        review = " ".join([*words, "lovely" if stays else "broken"])
        fate = "stays" if stays else "leaves"
        lines.append(f"C{row:03},{spend},{age},{city},{joined},main,{review},{fate}")
    return "\n".join([*lines, ""]).encode()


@pytest.fixture
def shop(write, _shop_bytes):
    """An invented table with every kind of column. A customer stays when ``spend`` is over 50."""
    return write("shop.csv", _shop_bytes)


@pytest.fixture(scope="session")
def _shop_model(_shop_bytes, tmp_path_factory):
    from rosenblatt.cli.main import run

    with contextlib.chdir(tmp_path_factory.mktemp("shop")):
        Path("shop.csv").write_bytes(_shop_bytes)
        assert run(["train", "shop.csv", "-o", "model"]) == 0
        return Path("model").read_bytes()


@pytest.fixture
def shop_model(write, _shop_model):
    """The file that ``train shop.csv -o shop.model`` writes."""
    return write("shop.model", _shop_model)


@pytest.fixture(scope="session")
def staff():
    """Makes an invented table. People leave who work long and are unhappy, or sell little."""
    import numpy as np
    import pandas as pd

    def make(rows=600, seed=0):
        random = np.random.default_rng(seed)
        hours, mood = random.integers(100, 300, rows), random.random(rows).round(2)
        team = random.choice(["sales", "legal", "research"], rows, p=[0.6, 0.1, 0.3])
        is_likely = ((hours > 240) & (mood < 0.4)) | ((hours < 130) & (team == "sales"))
        leaves = random.random(rows) < np.where(is_likely, 0.92, 0.03)
        return pd.DataFrame(
            {
                "badge": [f"B{seed}x{row:05}" for row in range(rows)],
                "hours": hours,
                "mood": mood,
                "age": np.where(random.random(rows) < 0.1, np.nan, random.integers(20, 60, rows)),
                "team": team,
                "hired": (np.datetime64("2020-01-01") + random.integers(0, 999, rows)).astype(str),
                "fate": np.where(leaves, "leaves", "stays"),
            }
        )

    return make


@pytest.fixture(scope="session")
def _staff_model(staff, tmp_path_factory):
    import rosenblatt

    path = tmp_path_factory.mktemp("staff") / "model"
    rosenblatt.train(staff(), output=path, holdout=0)
    return path.read_bytes()


@pytest.fixture
def staff_files(staff, _staff_model, tmp_path):
    """The default model ``m`` of staff.csv, and other rows in new.csv, which are returned."""
    (tmp_path / "m").write_bytes(_staff_model)
    staff().to_csv(tmp_path / "staff.csv", index=False)
    (new := staff(500, seed=1)).to_csv(tmp_path / "new.csv", index=False)
    return new


@pytest.fixture(autouse=True)
def _array_api(request, monkeypatch):
    """One of scikit-learn's estimator checks skips itself without this."""
    if "array_api" in request.node.name:
        monkeypatch.setenv("SCIPY_ARRAY_API", "1")


@pytest.fixture(autouse=True)
def _ctrl_c():
    """A shell starts background jobs with Ctrl-C ignored, and a test of it would never end."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture(autouse=True)
def _no_threads_left():
    """After an error a fit's other threads may still compile, which resets the warnings."""
    yield
    for thread in threading.enumerate():
        if not thread.name.startswith("rosenblatt"):
            continue
        thread.join(0.02)
        if thread.is_alive():
            gc.collect()  # an error's traceback may hold a map that was left half-way
            thread.join(30)
