"""A PostgreSQL server of the tests' own, on a free port of this machine."""

import contextlib
import glob
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

PASSWORD = "s3cr3t-w0rd"
_NUMBERS = itertools.count()


def programs():
    """The folder of Debian's or conda-forge's server, or None."""
    paths = [*sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in paths if path), None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self, folder, prefix=(), addresses="127.0.0.1"):
        self.folder, self.port, self.prefix = Path(folder), free_port(), list(prefix)
        self.settings = f"-p {self.port} -h {addresses} -k {folder}"
        (self.folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:  # it refuses to run as root
            shutil.chown(folder, "nobody")
            self.prefix += ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        self._run("initdb", "-Ushop", "-Amd5", "-EUTF8", "--no-sync", f"--pwfile={folder}/password")
        with open(self.folder / "data" / "pg_hba.conf", "a") as rules:
            rules.write("host all all samenet md5\n")

    def _run(self, program, *arguments, check=True):
        command = [*self.prefix, programs() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=check, cwd=self.folder, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", self.settings)

    def stop(self):
        self._run("pg_ctl", "stop", "-w", "-m", "immediate", check=False)

    def url(self, name="postgres"):
        return f"postgresql://shop:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        execute(self.url(), f"CREATE DATABASE {(name := f'shop{next(_NUMBERS)}')}")
        return self.url(name)


@contextlib.contextmanager
def running(**options):
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder, **options)
        server.start()
        try:
            yield server
        finally:
            server.stop()


def connected(url):
    """A connection to either kind of database, which commits each statement."""
    if url.startswith("sqlite"):
        import sqlite3

        return contextlib.closing(sqlite3.connect(url[10:], 30, isolation_level=None))
    import psycopg

    return psycopg.connect(url, autocommit=True)


def execute(url, *statements):
    """The rows of the last statement."""
    with connected(url) as connection:
        for statement in statements:
            cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def store(url, name, frame, key=False):
    """Makes a table of a frame's rows, or adds them to it."""
    types = {"i": "bigint", "f": "double precision", "M": "timestamp"}
    columns = [f'"{c}" {types.get(frame[c].dtype.kind, "text")}' for c in frame]
    if key:
        columns.append(
            f"serial {'integer' if url.startswith('sqlite') else 'bigserial'} primary key"
        )
    dates = {column: str for column in frame if frame[column].dtype.kind == "M"}
    rows = frame.astype(dates).astype(object).where(frame.notna(), None).to_numpy().tolist()
    marks = ", ".join(["?" if url.startswith("sqlite") else "%s"] * frame.shape[1])
    names = ", ".join(f'"{column}"' for column in frame)
    with connected(url) as connection:
        connection.execute("BEGIN")
        connection.execute(f"CREATE TABLE IF NOT EXISTS {name} ({', '.join(columns)})")
        connection.cursor().executemany(f"INSERT INTO {name} ({names}) VALUES ({marks})", rows)
        connection.execute("COMMIT")
