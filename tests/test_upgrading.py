"""What the first release stored opens whole. The folder's `expected.json` has its answers."""

import json
import os
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.deployment import CHECKOUT, LISTENING_ONLY, Deployment
from tests.support.client import Client

POLICY = {
    "default-src": {"'self'"},
    "media-src": {"data:"},
    "img-src": {"'self'", "data:"},
    "form-action": {"'self'"},
    "base-uri": {"'none'"},
    "object-src": {"'none'"},
    "frame-ancestors": {"'none'"},
}
"""That release's content security policy."""

DROPPED = {("conversations_reply", "is_speaking")}
"""Columns that meant something only while that release ran."""

READ_THE_RECORDING = """from avatars.models import Avatar
print(Avatar.objects.get(avatar_id="cloned").voice().reference.path.read_bytes().hex())"""


@pytest.fixture(scope="module")
def release():
    if not (folder := os.environ.get("COMMCOACH_RELEASE_DATA")):
        pytest.skip("COMMCOACH_RELEASE_DATA does not name what the first release wrote")
    return Path(folder)


@pytest.fixture
def data(release, tmp_path):
    data = shutil.copytree(release / "data", tmp_path / "data", copy_function=shutil.copyfile)
    for folder in data, data / "voices":
        folder.chmod(0o700)
    return data


def tables_in(file, like=None):
    """Each table's columns and rows; with `like`, only those tables and columns."""
    with closing(sqlite3.connect(f"{file.as_uri()}?immutable={int(like is None)}", uri=True)) as db:
        names = [
            name for (name,) in db.execute("select name from sqlite_master where type='table'")
        ]
        tables = {}
        for name in like or [name for name in names if not name.startswith("sqlite_")]:
            own = [column for _, column, *_ in db.execute(f"pragma table_info({name})")]
            kept = ", ".join(f'"{column}"' for column in own if (name, column) not in DROPPED)
            columns = like[name][0] if like else kept
            tables[name] = columns, set(db.execute(f"select {columns} from {name}"))
        return tables


def documented(command):
    """The arguments that the manual gives for a move to PostgreSQL."""
    lines = (CHECKOUT / "docs/deployment.md").read_text().splitlines()
    [line] = [line for line in lines if f"commcoach {command} " in line]
    return shlex.split(line.partition("commcoach ")[2], comments=True)


async def check_it_opens_whole(deployment, release):
    expected = json.loads((release / "expected.json").read_text())
    server = deployment.serve("/healthz", "--prepare")
    async with Client(server.url, expected["key"]) as member:
        for path, stored in expected["sessions"].items():
            answers = [
                (await member.http.get(f"/api/commcoach{path}/{route}")).json()
                for route in ("report", "messages")
            ]
            assert_holds(answers[0] | answers[1], stored)
        listed = (await member.http.get("/api/commcoach/demo/sessions")).json()["sessions"]
        assert len(listed) == sum(path.startswith("/demo/") for path in expected["sessions"])
        # A new row must not collide with an id that was moved.
        assert (await member.ask(await member.session(), "Hello"))[0]["text"] == "Hello"
    for user, page in ("member", "/"), ("manager", "/admin/instances/instance/"):
        async with Client(server.url) as browser:
            token = (await browser.http.get("/login/")).cookies["csrftoken"]
            form = {"username": user, "password": expected["password"]}
            await browser.http.post("/login/", data=form | {"csrfmiddlewaretoken": token})
            response = await browser.http.get(page)
        assert "Demo (English)" in response.text
        directives = map(str.split, response.headers["Content-Security-Policy"].split(";"))
        assert {name: set(sources) for name, *sources in directives} == POLICY
    recording = deployment.manage("shell", "--command", READ_THE_RECORDING).split()[-1]
    assert bytes.fromhex(recording) == (release / "data/voices/cloned.wav").read_bytes()
    assert "Traceback" not in server.log.read_text()


def assert_holds(answer, stored):
    """Later releases may add fields."""
    if isinstance(stored, dict):
        for name, value in stored.items():
            assert_holds(answer[name], value)
    elif isinstance(stored, list):
        for pair in zip(answer, stored, strict=True):
            assert_holds(*pair)
    else:
        assert answer == stored


async def test_it_opens_on_sqlite_with_every_row(release, data, fetched_models):
    before = tables_in(release / "data/commcoach.sqlite3")
    with Deployment(data, LISTENING_ONLY, with_demo=False) as deployment:
        deployment.manage("migrate")
        after = tables_in(data / "commcoach.sqlite3", like=before)
        assert {name: rows - after[name][1] for name, (_, rows) in before.items()} == {
            name: set() for name in before
        }
        await check_it_opens_whole(deployment, release)


async def test_it_opens_after_a_move_to_postgresql(release, data, postgres, fetched_models):
    with Deployment(data, with_demo=False) as on_sqlite:
        on_sqlite.manage("migrate")
        on_sqlite.manage(*documented("dumpdata"))
    dumped = (data / "dump.json").read_text()
    (data / "commcoach.sqlite3").unlink()
    with Deployment(
        data, LISTENING_ONLY | {"DATABASE_URL": postgres.url}, with_demo=False
    ) as moved:
        moved.manage("migrate")
        moved.manage(*documented("loaddata"))
        moved.manage(*documented("dumpdata"))
        assert json.loads((data / "dump.json").read_text()) == json.loads(dumped)
        await check_it_opens_whole(moved, release)
