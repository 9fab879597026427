"""Real Redis and PostgreSQL servers, each on a free loopback port with a folder of its own."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import redis

from tests.needs import lacking
from tests.service.harness import eventually

NOBODY = 65534
# PostgreSQL and PgBouncer refuse to run as root.
_NOT_ROOT = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if not found:
        lacking(f"{name} is not installed")
    return found


class _Daemon:
    def __init__(self, parent=None):
        self._parent = parent

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="kerneljudge-test-", dir=self._parent))
        self.port = free_port()
        self.prepare()
        self.start()
        return self

    def prepare(self):
        pass

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def _wait_until(self, answers):
        def up():
            assert self.process.poll() is None, f"{self.process.args[0]} ended"
            try:
                return answers()
            except (redis.ConnectionError, psycopg.OperationalError):
                return False

        eventually(up)


class Redis(_Daemon):
    def __init__(self, *options, parent=None):
        super().__init__(parent)
        self._program = _program("redis-server")
        self._options = options or ("--appendonly", "yes", "--maxmemory-policy", "noeviction")

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def client(self):
        return redis.Redis.from_url(self.url)

    def start(self):
        place = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", self.folder]
        self.process = subprocess.Popen([self._program, *self._options, *place], stdout=subprocess.DEVNULL)
        self._wait_until(self._answers)

    def _answers(self):
        try:
            with self.client() as client:
                return client.ping()
        except redis.AuthenticationError:
            return True

    def stop(self):
        self.process.kill()
        self.process.wait()


class Postgres(_Daemon):
    def __init__(self, *options, parent=None):
        super().__init__(parent)
        self._options = options
        folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._initdb, self._postgres = _program("initdb", *folders), _program("postgres", *folders)

    def prepare(self):
        if _NOT_ROOT:
            os.chown(self.folder, NOBODY, NOBODY)
        options = ["--auth=trust", "--username=judge", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [self._initdb, *options, self.folder], check=True, capture_output=True, cwd="/", **_NOT_ROOT
        )

    def start(self):
        argv = [
            self._postgres,
            "-D",
            self.folder,
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-k",
            "",
            *self._options,
        ]
        self.process = subprocess.Popen(argv, stderr=subprocess.DEVNULL, cwd="/", **_NOT_ROOT)
        self._wait_until(lambda: self._execute("SELECT 1"))

    def stop(self):
        """As in a crash: connections break, and the next start replays the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def new_database(self):
        name = f"judge_{uuid.uuid4().hex}"
        self._execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def emptied_database(self):
        """Much quicker than a new one, for tests that follow each other."""
        self._execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        return self._url("postgres")

    def _url(self, database):
        return f"postgresql://judge@127.0.0.1:{self.port}/{database}"

    def _execute(self, statement):
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement)
        return True


class PgBouncer(_Daemon):
    """In front of a database, with Debian's defaults but for a new connection in each transaction."""

    def __init__(self, database_url):
        super().__init__()
        self._program = _program("pgbouncer", "/usr/sbin")
        self._behind = urlsplit(database_url)

    @property
    def url(self):
        return f"postgresql://judge@127.0.0.1:{self.port}{self._behind.path}"

    def start(self):
        self.folder.chmod(0o755)
        (settings := self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._behind.port} user=judge\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        self.process = subprocess.Popen([self._program, "-q", settings], cwd="/", **_NOT_ROOT)
        self._wait_until(lambda: psycopg.connect(self.url).close() or True)

    def stop(self):
        self.process.kill()
        self.process.wait()
