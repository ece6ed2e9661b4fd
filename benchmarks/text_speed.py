"""The whole ``rosenblatt train`` on text, beside fastText and Vowpal Wabbit.

    ROSENBLATT_SHARED=../shared python benchmarks/text_speed.py [NAME ...] [--tune]

Each command learns from the same rows, saves its model and measures it on the same test rows.
rosenblatt has the raw text and no flags. The peers have text that is already cut into words, and
the settings below. ``--tune`` finds those again: of each peer's grid, the quickest that comes
within 0.3 points of the grid's best accuracy on validation rows.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import NamedTuple

from timing import machine, print_head, print_row

SETTINGS = {
    "banking77": {
        "fastText": "-dim 20 -wordNgrams 2 -bucket 100000 -minn 4 -maxn 4 -lr 1.0 -epoch 25",
        "Vowpal Wabbit": "-b 22 --ngram 2 --affix +4,-4 -l 2 --passes 8",
    },
    "waimai_10k": {
        "fastText": "-dim 10 -bucket 200000 -wordNgrams 3 -lr 0.2 -epoch 5",
        "Vowpal Wabbit": "--ngram 2 -l 0.5 --passes 1",
    },
    "invented": {
        "fastText": "-dim 10 -wordNgrams 2 -lr 0.1 -epoch 3",
        "Vowpal Wabbit": "-b 24 --ngram 2 -l 0.5 --passes 1",
    },
}
NEAR_THE_BEST = 0.003
# The choices that --tune combines.
GRIDS = {
    "banking77": {
        "fastText": [
            ["-dim 20", "-dim 50"],
            ["", "-wordNgrams 2 -bucket 100000", "-wordNgrams 2 -bucket 100000 -minn 4 -maxn 4"],
            ["-lr 0.5 -epoch 10", "-lr 1.0 -epoch 10", "-lr 0.5 -epoch 25", "-lr 1.0 -epoch 25"],
        ],
        "Vowpal Wabbit": [
            ["-b 22", "-b 22 --ngram 2", "-b 22 --ngram 2 --affix +4,-4"],
            ["-l 0.5", "-l 2"],
            ["--passes 1", "--passes 3", "--passes 8"],
        ],
    },
    "waimai_10k": {
        "fastText": [
            ["-dim 10 -bucket 200000"],
            ["-wordNgrams 2", "-wordNgrams 3"],
            ["-lr 0.2", "-lr 1.0"],
            ["-epoch 2", "-epoch 5", "-epoch 10"],
        ],
        "Vowpal Wabbit": [
            ["--ngram 2", "--ngram 3"],
            ["-l 0.15", "-l 0.5", "-l 2"],
            ["--passes 1", "--passes 3", "--passes 10"],
        ],
    },
    "invented": {
        "fastText": [
            ["-dim 10"],
            ["", "-wordNgrams 2"],
            ["-lr 0.1 -epoch 1", "-lr 0.3 -epoch 1", "-lr 0.1 -epoch 3"],
        ],
        "Vowpal Wabbit": [["-b 22", "-b 24 --ngram 2"], ["-l 0.2", "-l 0.5"], ["--passes 1"]],
    },
}

FASTTEXT = """
import json, os, sys, fasttext
train, test, model, _, *flags = sys.argv[1:]
settings = {name[1:]: json.loads(value) for name, value in zip(flags[::2], flags[1::2])}
threads = max(12, os.cpu_count())  # its command's default; under 10 leave weights uninitialised
trained = fasttext.train_supervised(train, thread=threads, verbose=0, **settings)
trained.save_model(model)
print(json.dumps({"test_accuracy": trained.test(test)[1]}))
"""
VOWPAL_WABBIT = """
import json, sys, vowpalwabbit
train, test, model, classes, *flags = sys.argv[1:]
flags += ["--loss_function", "logistic"]
flags += ["--binary"] if classes == "2" else ["--oaa", classes]
if flags[flags.index("--passes") + 1] != "1":
    flags += ["--cache_file", model + ".cache", "--kill_cache", "--holdout_off"]
vowpalwabbit.Workspace(arg_list=["--quiet", "-d", train, "-f", model, *flags]).finish()
tested = vowpalwabbit.Workspace(arg_list=["--quiet", "-d", test, "-i", model, "-t"])
print(json.dumps({"test_accuracy": 1 - tested.get_sum_loss() / tested.get_weighted_examples()}))
"""
PEERS = {"fastText": (FASTTEXT, "fasttext"), "Vowpal Wabbit": (VOWPAL_WABBIT, "vw")}


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    accuracy: float


def measured(command):
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - start
    accuracy = json.loads(output)["test_accuracy"]
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, accuracy)


def peer_command(python, peer, flags, folder, parts=("train", "test")):
    script, ending = PEERS[peer]
    files = [*(folder / f"{part}.{ending}" for part in parts), folder / f"model.{ending}"]
    return [python, "-c", script, *files, (folder / "classes").read_text(), *flags.split()]


def tune(name, folder, python, peers):
    for peer in peers:
        runs = {}
        for flags in (" ".join(filter(None, each)) for each in product(*GRIDS[name][peer])):
            run = measured(peer_command(python, peer, flags, folder, ("fit", "validation")))
            print(f"  {flags}: {run.seconds:.2f} s, {run.accuracy:.2%}", flush=True)
            runs[flags] = run
        enough = max(run.accuracy for run in runs.values()) - NEAR_THE_BEST
        good = [flags for flags, run in runs.items() if run.accuracy >= enough]
        print(name, peer, min(good, key=runs.get))


def race(name, folder, python, peers, rounds):
    """The commands take turns. Each one's best time counts, so that compiling does not."""
    ours = ["train", folder / "train.txt", "--test", folder / "test.txt", "-o", folder / "model"]
    commands = {"rosenblatt": [sys.executable, "-m", "rosenblatt", *ours, "--json"]}
    commands |= {peer: peer_command(python, peer, SETTINGS[name][peer], folder) for peer in peers}
    turns = [[measured(command) for command in commands.values()] for _ in range(rounds)]
    best = dict(zip(commands, map(min, zip(*turns, strict=True)), strict=True))
    for program, run in best.items():
        model = folder / (f"model.{PEERS[program][1]}" if program in PEERS else "model")
        print_row(
            name,
            program,
            f"{run.seconds:.2f}",
            f"{run.seconds / best['fastText'].seconds:.2f}",
            f"{run.cpu_seconds:.2f}",
            f"{run.peak_megabytes:,.0f}",
            f"{model.stat().st_size / 1e6:,.1f}",
            f"{run.accuracy:.1%}",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(SETTINGS)}")
    parser.add_argument("--megabytes", default="200", help="of the invented text")
    parser.add_argument("--rounds", type=int, default=3, help="how often each is timed")
    parser.add_argument("--python", default=sys.executable, help="one that has the peers")
    parser.add_argument("--tune", action="store_true", help="search for the peers' settings")
    parser.add_argument("--only-fasttext", action="store_true", help="leave out Vowpal Wabbit")
    given = parser.parse_args()
    peers = ["fastText"] if given.only_fasttext else list(PEERS)
    print(machine())
    if not given.tune:
        times = ["seconds", "of fastText's", "CPU seconds"]
        print_head("data", "program", *times, "peak MB", "model MB", "test accuracy")
    for name in given.names or SETTINGS:
        with tempfile.TemporaryDirectory() as folder:
            # In its own process, since a child's peak memory starts at its parent's.
            writer = [sys.executable, Path(__file__).with_name("text_data.py")]
            subprocess.run([*writer, name, folder, given.megabytes], check=True)
            if given.tune:
                tune(name, Path(folder), given.python, peers)
            else:
                race(name, Path(folder), given.python, peers, given.rounds)


if __name__ == "__main__":
    main()
