"""Real processes: our server with its default models, Redis and PostgreSQL."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from benchmarks.deployment import Deployment, free_port, wait_until


def installed(program, *other_names):
    for name in program, *other_names:
        if path := shutil.which(name):
            return path
    pytest.skip(f"{Path(program).name} is not installed")


class Redis:
    def __init__(self, folder):
        self._port = free_port()
        self._command = [installed("redis-server"), "--bind", "127.0.0.1", "--save", ""]
        self._command += ["--port", str(self._port), "--dir", str(folder)]
        self.url = f"redis://127.0.0.1:{self._port}/0"

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_until(self._is_listening, 20)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _is_listening(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
            return True


class Postgres:
    def __init__(self, folder):
        debian = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"), reverse=True)
        self._programs = Path(installed(*debian, "initdb")).resolve().parent
        self._data = f"{folder}/data"
        self._port = free_port()
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--username=coach", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.url = f"postgres://coach@127.0.0.1:{self._port}/postgres"

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._data}"
        self._run("pg_ctl", "start", "-o", options, "-l", f"{self._data}/log")

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "fast")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._data, *arguments]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)


@pytest.fixture
def postgres():
    with tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(folder)
        postgres.start()
        yield postgres
        postgres.stop()


@pytest.fixture
def redis(tmp_path):
    redis = Redis(tmp_path)
    redis.start()
    yield redis
    redis.stop()


@pytest.fixture(scope="session")
def fetched_models(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("fetch")) as deployment:
        deployment.manage("fetchmodels", "en")


@pytest.fixture(scope="session")
def default_server(tmp_path_factory, fetched_models):
    """What `make run` starts."""
    with Deployment(tmp_path_factory.mktemp("default")) as deployment:
        deployment.server = deployment.serve()
        yield deployment
        assert "Traceback" not in deployment.server.log.read_text()
