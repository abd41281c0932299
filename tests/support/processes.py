"""Real processes: our server with its default models, Redis and PostgreSQL."""

import shutil
import socket
import subprocess
from contextlib import suppress

import pytest

from benchmarks.deployment import Deployment, free_port, wait_until


def installed(program, *other_names):
    for name in program, *other_names:
        if path := shutil.which(name):
            return path
    pytest.skip(f"{program} is not installed")


class Redis:
    def __init__(self, folder):
        self._port = free_port()
        self._command = [installed("redis-server"), "--bind", "127.0.0.1", "--save", ""]
        self._command += ["--port", str(self._port), "--dir", str(folder)]
        self.url = f"redis://127.0.0.1:{self._port}/0"

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_until(self._is_listening, 20)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _is_listening(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
            return True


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
