"""What the speed benchmarks share: a fair race, and the words for its result."""

import os
import platform
import sys
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+f16c,+lzcnt,+popcnt,+movbe",
}


def parse_with_avx2(parser):
    """Parse the options, among them ``--avx2``, which starts the script again.

    Numba reads its target when it is imported. Its stored loops are kept apart by target.
    """
    parser.add_argument("--avx2", action="store_true", help="compile for AVX2 and nothing wider")
    options = parser.parse_args()
    if options.avx2 and not _AVX2.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | _AVX2)
    return options


def race(calls, rounds):
    """Each call's best time in seconds, and its result.

    After a warm-up the calls take turns, so a busy spell on the machine falls on all of them.
    BLAS gets one thread.
    """
    with threadpool_limits(1):
        results = [call() for call in calls]
        best = [np.inf] * len(calls)
        for _ in range(rounds):
            for k, call in enumerate(calls):
                start = time.perf_counter()
                call()
                best[k] = min(best[k], time.perf_counter() - start)
    return best, results


def require_same_weights(ours, theirs):
    for name in ("coef_", "intercept_"):
        if getattr(ours, name).tobytes() != getattr(theirs, name).tobytes():
            raise SystemExit(f"{name} differs between {ours} and {theirs}, so no ratio counts.")
    if ours.n_iter_ != theirs.n_iter_:
        raise SystemExit(f"{ours} ran {ours.n_iter_} epochs, and {theirs} ran {theirs.n_iter_}.")


def duration(seconds):
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def print_head(*cells):
    print_row(*cells)
    print("|" + "---|" * len(cells))


def machine():
    """The processor and the versions, in one line."""
    processor, details = platform.processor(), Path("/proc/cpuinfo")
    for line in details.read_text().splitlines() if details.exists() else []:
        if line.startswith("model name"):
            processor = line.partition(": ")[2]
    processor += ", AVX2 code" if _AVX2.items() <= os.environ.items() else ""
    libraries = (f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn"))
    return f"{processor}; Python {platform.python_version()}, {', '.join(libraries)}"
