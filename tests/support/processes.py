"""Real processes: our server with its default models, Redis and PostgreSQL."""

import re
import shutil
from pathlib import Path

import pytest

from benchmarks.deployment import CHECKOUT, Deployment
from benchmarks.stores import INITDB, Postgres, Redis

WARN = {"PYTHONWARNINGS": "default::DeprecationWarning,default::PendingDeprecationWarning"}


def assert_no_complaint(server):
    log = server.log.read_text()
    assert "Traceback" not in log
    assert not re.findall(rf"{re.escape(str(CHECKOUT))}/\w.*\.py:\d+: \w+Warning.*", log)


def installed(program, *other_names):
    for name in program, *other_names:
        if path := shutil.which(name):
            return path
    pytest.skip(f"{Path(program).name} is not installed")


@pytest.fixture
def postgres():
    with Postgres(installed(*INITDB)) as postgres:
        yield postgres


@pytest.fixture
def redis():
    installed("redis-server")
    with Redis() as redis:
        yield redis


@pytest.fixture(scope="session")
def fetched_models(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("fetch")) as deployment:
        deployment.manage("fetchmodels", "en")


@pytest.fixture(scope="session")
def default_server(tmp_path_factory, fetched_models):
    """What `make run` starts."""
    with Deployment(tmp_path_factory.mktemp("default"), {"STT_THREADS": "", **WARN}) as deployment:
        deployment.server = deployment.serve()
        yield deployment
        assert_no_complaint(deployment.server)
