"""Real databases that run a query on a frame: DuckDB, SQLite, and a PostgreSQL server of our own.

A frame's columns get their natural types. Times of day are ``datetime.time`` objects.
"""

import io
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from datetime import date, time
from pathlib import Path

import pandas as pd

POSTGRES_TYPES = {"b": "boolean", "i": "integer", "f": "double precision", "M": "timestamp"}
NULL = "<null>"


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_duckdb(query, frame, table="data"):
    import duckdb

    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        database.from_df(frame).create(quoted(table))
        return database.execute(query).df()


def in_sqlite(query, frame, table="data"):
    def stored(cell):
        if pd.isna(cell):
            return None
        return str(cell) if isinstance(cell, date | time) else cell

    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE {quoted(table)} ({', '.join(map(quoted, frame))})")
        rows = [list(map(stored, row)) for row in frame.itertuples(index=False)]
        places = ", ".join("?" * frame.shape[1])
        database.executemany(f"INSERT INTO {quoted(table)} VALUES ({places})", rows)
        return pd.read_sql(query, database)


class Postgres:
    """A server that listens only on a socket in its own folder."""

    def __init__(self, programs, folder):
        self._programs = programs
        #: With this environment, psql reaches this server and no other.
        self.environment = {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder),
            "PGHOST": str(folder),
            "PGUSER": "postgres",
            "PGCLIENTENCODING": "UTF8",
        }

    def __call__(self, query, frame, table="data"):
        columns = ", ".join(f"{quoted(name)} {_postgres_type(frame[name])}" for name in frame)
        # A table may return its rows in any order, so the query reads a view that sorts them.
        script = (
            f"CREATE TEMPORARY TABLE stored (line int, {columns});\n"
            f"COPY stored FROM STDIN (FORMAT csv, NULL '{NULL}');\n"
            f"{frame.reset_index(drop=True).to_csv(header=False, na_rep=NULL)}\\.\n"
            f"ANALYZE stored;\n"
            f"CREATE TEMPORARY VIEW {quoted(table)} AS\n"
            f"SELECT {', '.join(map(quoted, frame))} FROM stored ORDER BY line;\n{query};"
        )
        flags = ["--no-psqlrc", "--quiet", "--csv", f"--pset=null={NULL}", "-vON_ERROR_STOP=1"]
        command = [self._programs / "psql", *flags]
        done = subprocess.run(
            command, input=script.encode(), env=self.environment, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()[:1000]
        return pd.read_csv(
            io.BytesIO(done.stdout),
            dtype={"prediction": object},
            na_values=[NULL],
            keep_default_na=False,
        )


def _postgres_type(column):
    by_content = {"date": "date", "time": "time", "boolean": "boolean"}
    other = by_content.get(pd.api.types.infer_dtype(column), "text")
    return POSTGRES_TYPES.get(column.dtype.kind, other)


def postgres_programs():
    """The folder of the server's programs, or None. Debian keeps it off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    return Path(found[-1]).resolve().parent if found[-1] else None


@contextmanager
def postgres_server(programs):
    # The server refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, env={}, check=True, capture_output=True)

        # Text sorts as in English and not by its bytes, as on most servers.
        language = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        run("initdb", "--no-sync", "--auth=trust", "--username=postgres", *language)
        settings = f"-c listen_addresses='' -k {folder} -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", settings)
        try:
            yield Postgres(programs, folder)
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")
