"""A Redis and a PostgreSQL of one's own, on loopback."""

import glob
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.deployment import free_port, wait_until

INITDB = [*sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"), reverse=True), "initdb"]
"""Debian keeps it off the path."""


class Redis(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._port = free_port()
        self._command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self._port)]
        self._command += ["--save", "", "--dir", self.enter_context(TemporaryDirectory())]
        self.url = f"redis://127.0.0.1:{self._port}/0"
        self.start()
        self.callback(self.stop)

    def start(self) -> None:
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_until(self._is_listening, 20)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def _is_listening(self) -> bool:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
            return True
        return False


class Postgres(ExitStack):
    def __init__(self, initdb: str | None = None) -> None:
        super().__init__()
        initdb = initdb or next(filter(None, map(shutil.which, INITDB)))
        self.programs = Path(initdb).resolve().parent
        folder = self.enter_context(TemporaryDirectory())
        self._data = f"{folder}/data"
        self._port = free_port()
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--username=coach", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.url = f"postgres://coach@127.0.0.1:{self._port}/postgres"
        self.start()
        self.callback(self.stop)

    def start(self) -> None:
        options = f"-p {self._port} -h 127.0.0.1 -k {self._data}"
        self._run("pg_ctl", "start", "-o", options, "-l", f"{self._data}/log")

    def stop(self) -> None:
        self._run("pg_ctl", "stop", "-m", "fast")

    def _run(self, program: str, *arguments: str) -> None:
        command = [str(self.programs / program), "-D", self._data, *arguments]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)
