"""How much faster two workers are than one, on a cluster of this machine's own.

    python benchmarks/cluster.py [--rounds 2]

It needs two idle cores. Each worker is a process with one thread, and the scheduler shares the
cores with them. The two clusters take turns, and the best time of each counts.
"""

import argparse
import io
import logging
import tempfile
import time
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import distributed
import numpy as np
from streaming import write_csv

from rosenblatt import AveragedPerceptron
from rosenblatt.cli.main import run
from rosenblatt.distributed import fit

PARTS, ROWS, FEATURES, CLASSES = 8, 400_000, 200, 10
MEGABYTES = 80


def cluster_of(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=0,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
    )


def fit_arrays(client, rows=ROWS):
    """The seconds that it takes with the arrays already on the workers, and the weights."""
    random = da.random.default_rng(0)
    X = random.standard_normal((rows, FEATURES), chunks=(rows // PARTS, -1))
    noise = random.standard_normal((rows, CLASSES), chunks=(rows // PARTS, -1))
    planes = np.random.default_rng(1).normal(size=(FEATURES, CLASSES))
    X, y = client.persist([X, (X @ planes + noise).argmax(axis=1)])
    distributed.wait([X, y])
    start = time.perf_counter()
    model = fit(AveragedPerceptron(), X, y)
    return time.perf_counter() - start, model.coef_.tobytes()


def train_on_files(folder, client, parts="*"):
    """The seconds of the whole command, and its model file."""
    arguments = ["train", f"{folder}/{parts}.csv", "--holdout", "0", "-o", f"{folder}/model"]
    arguments += ["--algorithm", "averaged"]
    start = time.perf_counter()
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        code = run([*arguments, "--scheduler", client.scheduler.address])
    if code:
        raise SystemExit(errors.getvalue())
    return time.perf_counter() - start, Path(folder, "model").read_bytes()


def compare(name, work, clients, rounds):
    seconds, results = [np.inf, np.inf], set()
    for _ in range(rounds):
        for k, client in enumerate(clients):
            with client.as_current():
                taken, result = work(client)
            seconds[k] = min(seconds[k], taken)
            results.add(result)
    if len(results) > 1:
        raise SystemExit(f"{name}: the weights depend on the workers.")
    one, two = seconds
    print(f"| {name} | {one:.1f} s | {two:.1f} s | {one / two:.2f}× |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=2, help="how often each is timed")
    rounds = parser.parse_args().rounds

    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        for part in range(PARTS):
            write_csv(Path(folder, f"{part}.csv"), MEGABYTES / PARTS, seed=part + 1)
        stack.enter_context(dask.config.set({"distributed.worker.profile.enabled": False}))
        clusters = [stack.enter_context(cluster_of(workers)) for workers in (1, 2)]
        clients = [stack.enter_context(cluster.get_client()) for cluster in clusters]
        for client in clients:  # imports, and compiles the loops
            with client.as_current():
                fit_arrays(client, rows=8000)
                train_on_files(folder, client, parts="[01]")

        print(f"| work, in {PARTS} parts | one worker | two workers | speed-up |")
        print("|---|---|---|---|")
        arrays = f"`fit`, {ROWS:,} × {FEATURES}, {CLASSES} classes"
        compare(arrays, fit_arrays, clients, rounds)
        files = f"`train --scheduler`, {MEGABYTES} MB of CSV"
        compare(files, partial(train_on_files, folder), clients, rounds)


if __name__ == "__main__":
    main()
