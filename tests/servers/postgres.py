"""A real PostgreSQL server in a temporary folder, reached only through a socket there. perf/ uses it too."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

PASSWORD = "s3cret/p@ss"


def programs():
    """The folder that holds `initdb` and `postgres`, or None. Debian keeps it off the PATH."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
    return next((Path(file).resolve().parent for file in found if file), None)


def pgbouncer_program():
    return shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")


class Postgres:
    def __init__(self, **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="pg"))  # short, as the path of a socket must be
        self._settings = {"listen_addresses": "", "unix_socket_directories": self.folder} | settings
        self._names, self._process = itertools.count(), None
        # The server refuses to run as root.
        user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        self._as = {"cwd": self.folder, "env": {"LC_ALL": "C"}, **user}
        if user:
            shutil.chown(self.folder, "nobody")

    def __enter__(self):
        (self.folder / "password").write_text(PASSWORD)
        options = ["--no-sync", "-E", "UTF8", "-U", "tester", "--pwfile=password", "-A", "scram-sha-256"]
        subprocess.run([programs() / "initdb", "data", *options], check=True, capture_output=True, **self._as)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        import psycopg

        settings = [f"--{name}={value}" for name, value in self._settings.items()]
        with (self.folder / "log").open("a") as log:
            command = [programs() / "postgres", "-D", "data", *settings]
            self._process = subprocess.Popen(command, stderr=log, **self._as)
        while self._process.poll() is None:
            with contextlib.suppress(psycopg.OperationalError):
                return self.run("SELECT 1")
            time.sleep(0.05)
        raise RuntimeError((self.folder / "log").read_text())

    def stop(self, *, crash=False):
        self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self._process.wait()

    @property
    def pid(self):
        return self._process.pid

    def address(self, database="postgres", folder=None):
        host = quote(str(folder or self.folder), safe="")
        return f"postgresql://tester:{quote(PASSWORD, safe='')}@{host}/{database}"

    def run(self, sql, address=None):
        import psycopg

        with psycopg.connect(address or self.address(), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, options=""):
        self.run(f"CREATE DATABASE {(name := f'test{next(self._names)}')} {options}")
        return self.address(name)

    @contextlib.contextmanager
    def pooled(self, **settings):
        """The address of a new database through a real PgBouncer, and its own address."""
        import psycopg

        direct = self.new_database()
        database = direct.rpartition("/")[2]
        (folder := self.folder / database).mkdir()
        folder.chmod(0o777)
        (folder / "users").write_text(f'"tester" "{PASSWORD}"\n')
        own = {"unix_socket_dir": folder, "listen_port": 5432, "auth_file": folder / "users"}  # no TCP port
        lines = [f"{name} = {value}" for name, value in (own | {"auth_type": "plain"} | settings).items()]
        (folder / "ini").write_text(
            "\n".join(["[databases]", f"* = host={self.folder}", "[pgbouncer]", *lines])
        )
        address, command = self.address(database, folder), [pgbouncer_program(), "--quiet", folder / "ini"]
        with subprocess.Popen(command, **self._as) as process:
            try:
                while process.poll() is None:
                    with contextlib.suppress(psycopg.OperationalError):
                        self.run("SELECT 1", address)
                        break
                    time.sleep(0.05)
                yield address, direct
            finally:
                process.kill()

    def new_schema(self):
        """Much quicker to make than a database."""
        self.run(f"CREATE SCHEMA {(name := f'test{next(self._names)}')}")
        return f"{self.address()}?options=-csearch_path%3D{name}"
