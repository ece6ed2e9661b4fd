"""How long the command line takes to start, beside importing scikit-learn's linear models.

    python benchmarks/startup.py [--rounds N]

Each first run gets an empty compile cache, and the loops that it compiles are listed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import duration, machine, print_head, print_row, race

COMMANDS = {
    'python -c "import sklearn.linear_model"': ["-c", "import sklearn.linear_model"],
    "rosenblatt --help": ["-m", "rosenblatt", "--help"],
    "rosenblatt predict iris.model iris": ["-m", "rosenblatt", "predict", "iris.model", "iris"],
    "rosenblatt train iris": ["-m", "rosenblatt", "train", "iris"],
    "rosenblatt trace textbook": ["-m", "rosenblatt", "trace", "textbook"],
}
FIRST_RUNS = ["rosenblatt train iris", "rosenblatt trace textbook"]


def python(folder, *arguments):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=True
    )


def first_run(arguments):
    """Run a command with nothing compiled. Returns the names of the loops that it compiles."""
    with tempfile.TemporaryDirectory() as folder:
        python(folder, *arguments)
        return sorted(path.name.split(".")[0] for path in Path(folder).rglob("*.loop"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=3, help="timed runs of each; the best counts")
    rounds = parser.parse_args().rounds

    print(machine() + "\n")
    with tempfile.TemporaryDirectory() as folder:
        python(folder, "-m", "rosenblatt", "train", "iris", "-o", "iris.model")
        calls = {f"`{name}`": partial(python, folder, *each) for name, each in COMMANDS.items()}
        for name in FIRST_RUNS:
            calls[f"the first `{name}`"] = partial(first_run, COMMANDS[name])
        seconds, results = race(calls.values(), rounds)

    print_head("command", "time", "of the import")
    for name, taken in zip(calls, seconds, strict=True):
        print_row(name, duration(taken), f"{taken / seconds[0]:.2f}")
    print()
    for name, loops in zip(FIRST_RUNS, results[len(COMMANDS) :], strict=True):
        print(f"The first `{name}` compiled {', '.join(loops) or 'nothing'}.")


if __name__ == "__main__":
    main()
