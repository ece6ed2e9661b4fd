"""How long the command line takes to start, beside importing scikit-learn's linear models.

    python benchmarks/startup.py [--rounds N]

The first run gets an empty compile cache, and the loops that it compiles are listed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from timing import duration, machine, print_head, print_row, race

COMMANDS = {
    'python -c "import sklearn.linear_model"': ["-c", "import sklearn.linear_model"],
    "rosenblatt --help": ["-m", "rosenblatt", "--help"],
    "rosenblatt predict iris.model iris": ["-m", "rosenblatt", "predict", "iris.model", "iris"],
    "rosenblatt train iris": ["-m", "rosenblatt", "train", "iris"],
}


def python(folder, *arguments):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=5, help="timed runs of each; the best counts")
    rounds = parser.parse_args().rounds

    print(machine() + "\n")
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        first = python(folder, "-m", "rosenblatt", "train", "iris", "-o", "iris.model")
        compiling = time.perf_counter() - start
        loops = sorted(path.name.split(".")[0] for path in Path(folder).rglob("*.loop"))
        seconds, _ = race([partial(python, folder, *each) for each in COMMANDS.values()], rounds)

    print_head("command", "time", "of the import")
    names = [f"`{name}`" for name in COMMANDS] + ["the first `rosenblatt train iris`"]
    for name, taken in zip(names, [*seconds, compiling], strict=True):
        print_row(name, duration(taken), f"{taken / seconds[0]:.2f}")
    print(f"\nThe first run compiled {', '.join(loops)}, and said: {first.stderr.strip()}")


if __name__ == "__main__":
    main()
