"""DuckDB's time for an exported query on a million rows, beside that of ``rosenblatt predict``.

    python benchmarks/sql_speed.py [--rows N]

Both are new processes on one thread, which read a Parquet file of the hotel table's test rows,
drawn again and again, and write the predictions and probabilities to another.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import warnings
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import suite
from timing import duration, machine, print_head, print_row

import rosenblatt

MODELS = {
    "`--units curves`": {"units": "curves"},
    "`--max-rules 20`": {"max_rules": 20},
    "the default": {},
}
PREDICT = "-m rosenblatt predict model rows.parquet --probabilities --jobs 1 -o ours.parquet"
IN_DUCKDB = """
import duckdb, pathlib
database = duckdb.connect(config={"threads": 1})
database.execute("CREATE VIEW data AS FROM 'rows.parquet'")
query = pathlib.Path("model.sql").read_text()
answers = f"SELECT COLUMNS('^(prediction|probability)') FROM ({query})"
database.execute(f"COPY ({answers}) TO 'sql.parquet'")
"""


def processor_seconds(*arguments):
    """A Python process's time on the processor, which other work on the machine changes least."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def require_same_answers():
    ours = pd.read_parquet("ours.parquet")
    theirs = pd.read_parquet("sql.parquet")
    same_labels = (ours["prediction"] == theirs["prediction"]).all()
    if not same_labels or np.abs(ours.iloc[:, 1] - theirs.iloc[:, 1]).max() > 1e-9:
        sys.exit("The query disagrees with predict, so no ratio counts.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    n_rows = parser.parse_args().rows
    warnings.simplefilter("ignore")
    train, test = suite.split("hotel")
    print(f"{machine()}, duckdb {version('duckdb')}\n")
    print_head("model", "query", "`predict`", "DuckDB")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        rows = test.drop(columns="label").sample(n_rows, replace=True, random_state=0)
        rows.to_parquet("rows.parquet", index=False)
        for name, options in MODELS.items():
            rosenblatt.train(train, output="model", holdout=0, **options)
            query = rosenblatt.to_sql("model")
            Path("model.sql").write_text(query)
            # The first run may have to compile.
            ours = min(processor_seconds(*PREDICT.split()) for _ in range(2))
            theirs = processor_seconds("-c", IN_DUCKDB)
            require_same_answers()
            in_duckdb = f"{duration(theirs)} ({theirs / ours:.1f}× as long)"
            print_row(name, f"{len(query) / 1e3:,.0f} kB", duration(ours), in_duckdb)


if __name__ == "__main__":
    main()
