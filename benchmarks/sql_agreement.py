"""Whether exported queries give the answers of ``predict``, on the test rows of the twenty tables.

    python benchmarks/sql_agreement.py [TABLE ...]

Each table's default model runs in DuckDB, in SQLite, and in a PostgreSQL server that this starts.
"""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np
import suite
from timing import print_head, print_row

import rosenblatt

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import databases

TOLERANCE = 1e-9


def disagreement(model, rows, result):
    """How many labels differ, and the largest difference of a probability."""
    n_wrong = int((result["prediction"].to_numpy() != model.predict(rows)).sum())
    ours = result.iloc[:, rows.shape[1] + 1 :]
    wanted = model.predict_proba(rows)
    if ours.shape[1] == 1:
        is_of_earlier = ours.columns[0] != "probability"
        wanted = wanted[:, [0 if is_of_earlier else 1]]
    return n_wrong, np.abs(ours.to_numpy(float) - wanted).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tables", nargs="*", default=list(suite.TABLES))
    names = parser.parse_args().tables
    programs = databases.postgres_programs() or sys.exit("This needs PostgreSQL's programs.")
    warnings.simplefilter("ignore")
    all_agree = True
    with databases.postgres_server(programs) as postgres:
        engines = {
            "duckdb": databases.in_duckdb,
            "sqlite": databases.in_sqlite,
            "postgres": postgres,
        }
        print_head("table", "rows", "query", *(f"{name}: labels, gap" for name in engines))
        for name in names:
            train, test = suite.split(name)
            model = rosenblatt.TableClassifier().fit(train, "label")
            rows = test.drop(columns="label")
            cells = []
            for dialect, run in engines.items():
                query = rosenblatt.to_sql(model, dialect=dialect)
                n_wrong, gap = disagreement(model, rows, run(query, rows))
                all_agree &= n_wrong == 0 and gap <= TOLERANCE
                cells.append(f"{n_wrong} differ, {gap:.0e}")
            print_row(name, f"{len(rows):,}", f"{len(query) / 1e3:,.0f} kB", *cells)
    if not all_agree:
        sys.exit("A query disagrees with predict.")


if __name__ == "__main__":
    main()
