"""Real `harvest serve` processes, and a throwaway PostgreSQL for them."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import pytest

HARVEST = [sys.executable, "-c", "from service.cli import main; main()"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def clean_environment(**variables):
    """Without the HARVEST_* settings of whoever runs the tests."""
    return {name: value for name, value in os.environ.items() if not name.startswith("HARVEST_")} | variables


def plain_client(url, token=None):
    """An HTTP client that never repeats a call."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False, verify=False)


class Server:
    """A server process that keeps its `url` across restarts. `database` is a URL, or a SQLite file's path."""

    def __init__(self, database, *options, token=None, host="127.0.0.1", port=None, prelude="pass"):
        """`prelude` is Python for the process to run first."""
        self.database = f"sqlite:///{database}" if isinstance(database, Path) else database
        self.token, self.host, self.port = token, host, port or free_port()
        self.url = f"http://{host}:{self.port}"
        self.process = None
        self._command = [*HARVEST[:-1], f"{prelude}; {HARVEST[-1]}", "serve", *options]
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        self._log.close()

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()

    def start(self, wait=True):
        self.process = subprocess.Popen(
            [*self._command, "--port", str(self.port), "--database", self.database],
            env=clean_environment(HARVEST_HOST=self.host, HARVEST_API_TOKEN=self.token or ""),
            stdout=self._log,
            stderr=self._log,
        )
        if wait:
            wait_until(self.is_up)
        return self

    def is_up(self):
        assert self.process.poll() is None, f"the server ended:\n{self.log}"
        try:
            with socket.create_connection((self.host, self.port), timeout=60) as connection:
                connection.sendall(b"GET /healthz HTTP/1.0\r\nHost: localhost\r\n\r\n")
                return b" 200 " in connection.recv(64)
        except OSError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Send SIGTERM, and give the exit status."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(90)

    def restart(self):
        self.kill()
        self.start()

    def http(self):
        return plain_client(self.url, self.token)


class Postgres:
    """A PostgreSQL cluster in a temporary folder."""

    def __init__(self, fsync=True):
        """Without `fsync` it is much quicker, and still survives its own crash, though not the machine's."""
        self._fsync = fsync

    @staticmethod
    def binaries():
        on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
        found = on_path or sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        return found[-1].parent if found else None

    def __enter__(self):
        self.port, self._databases = free_port(), 0
        # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
        self.user = "nobody" if os.geteuid() == 0 else None
        self._folder = tempfile.mkdtemp(prefix="harvest-postgres-")
        if self.user:
            shutil.chown(self._folder, self.user)
        self._run(
            "initdb", "--no-sync", "--auth=trust", "--username=harvest", "--encoding=UTF8", "--locale=C"
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self._folder} -c fsync={self._fsync}"
        self._run("pg_ctl", "start", "--wait", "--log=log", "--options", options)

    def crash(self):
        """Stop without a checkpoint, so that the next start has to recover."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self):
        self._databases += 1
        name = f"harvest{self._databases}"
        self._run("createdb", "--host=127.0.0.1", f"--port={self.port}", "--username=harvest", name)
        return f"postgresql://harvest@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self.binaries() / program, *arguments],
            env={"PGDATA": f"{self._folder}/data", "LC_ALL": "C"},
            cwd=self._folder,
            user=self.user,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr


def require(found, what):
    if not found:
        pytest.skip(f"{what} is not installed")


@pytest.fixture
def server(tmp_path):
    """A server of the test's own, on a new SQLite file."""
    with Server(tmp_path / "harvest.db") as started:
        yield started
