"""The ways to install, away from this checkout and its environment."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from benchmarks.deployment import CHECKOUT, Process, free_port, own_environment, wait_until
from tests.support.client import Client, audio_of
from tests.support.models import encode, english, speech
from tests.support.resuming import SENTENCES, chunks_of
from voice.hub import HubConfig

pytestmark = [
    pytest.mark.timeout(900),
    pytest.mark.skipif(
        not os.environ.get("COMMCOACH_TEST_WHEEL"),
        reason="it installs all packages once more; set COMMCOACH_TEST_WHEEL=1",
    ),
]

UV = CHECKOUT / ".uv/bin/uv"


def printed(*command, **options):
    return subprocess.check_output(command, text=True, **options).strip()


@pytest.fixture
def clone(tmp_path):
    """A repository with the working tree's files, committed or not."""
    clone = tmp_path / "clone"
    listed = printed("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
    for name in listed.splitlines():
        if (CHECKOUT / name).exists():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, clone / name)
    commit = "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Test"
    for step in ("init", "-q"), ("add", "."), commit:
        printed("git", *step, cwd=clone)
    return clone


@pytest.fixture
def elsewhere(tmp_path, fetched_models):
    """A user's empty folders, with the caches that spare the downloads."""
    environment = own_environment() | {
        "XDG_DATA_HOME": str(tmp_path / "share"),
        "XDG_BIN_HOME": str(tmp_path / "bin"),
        "UV_PYTHON_INSTALL_DIR": printed(UV, "python", "dir"),
        "UV_COMPILE_BYTECODE": "false",
        "COMMCOACH_MODEL_DIR": str(HubConfig().commcoach_model_dir),
    }
    del environment["COMMCOACH_DATA_DIR"]
    return {"cwd": tmp_path, "env": environment}


def install_as_the_readme_says(source, elsewhere):
    [command] = re.findall(
        r"^python3 .* tool install .*$", (CHECKOUT / "README.md").read_text(), re.M
    )
    home = elsewhere["cwd"]
    command = command.replace("~", shlex.quote(str(home))).replace(" --compile-bytecode", "")
    printed("sh", "-c", command.replace("SOURCE", shlex.quote(str(source))), **elsewhere)
    return home / "bin/commcoach"


def serving(command, folder, **options):
    port = free_port()
    (Path(options["cwd"]) / ".env").write_text(f"PORT={port}")
    with (log := folder / "log").open("wb") as output:
        popen = subprocess.Popen(command, stdout=output, stderr=output, **options)
    return Process(popen, log, f"http://127.0.0.1:{port}")


async def test_the_wheel_serves_the_page_and_answers_a_spoken_turn(tmp_path, clone, elsewhere):
    printed(UV, "build", "--wheel", "--out-dir", tmp_path, cwd=clone)
    command = install_as_the_readme_says(*tmp_path.glob("*.whl"), elsewhere)
    server = serving([command, "serve"], tmp_path, **elsewhere)
    try:
        wait_until(lambda: server.answers("/readyz"))
        key = printed(command, "apikey", "demo", **elsewhere)
        login = httpx.get(
            f"{server.url}/login/", headers={"Accept-Language": "de"}, trust_env=False
        )
        assert "Anmelden</button>" in login.text
        assert server.answers("/static/web/page/main.js")
        assert server.answers("/static/admin/css/base.css")
        async with Client(server.url, key) as client:
            session = await client.session()
            events, stream = await client.events(session), await client.stream(session)
            await stream.send_pcm(b"".join(chunks_of(SENTENCES[0])), 3200)
            assert len(audio_of(await events.through("done", outcome="complete"))) > 24_000
            assert list(map(english, await stream.finish())) == [english(SENTENCES[0])]
            file = {"file": ("a.m4a", encode(speech(SENTENCES[1]), "ipod", "aac"))}
            upload = await client.http.post(
                "/v1/audio/transcriptions", data={"model": "whisper-1"}, files=file
            )
            assert english(upload.json()["text"]) == english(SENTENCES[1])
    finally:
        assert server.stop() == 0
    assert "Password: " in server.log.read_text()
    assert (tmp_path / "share/commcoach/data/commcoach.sqlite3").exists()


def test_an_install_from_a_git_url_transcribes_a_recording(tmp_path, clone, elsewhere):
    command = install_as_the_readme_says(f"git+{clone.as_uri()}", elsewhere)
    (tmp_path / "a.mp3").write_bytes(encode(speech(SENTENCES[0]), "mp3", "libmp3lame"))
    assert english(printed(command, "transcribe", "a.mp3", **elsewhere)) == english(SENTENCES[0])


def test_make_run_rebuilds_an_older_environment_and_keeps_the_data(tmp_path, clone, elsewhere):
    (leftover := clone / ".venv/lib/python3.11/site-packages").mkdir(parents=True)
    for name in ".venv/pyvenv.cfg", ".venv/.installed", ".venv/.installed-dev":
        (clone / name).touch()
    (leftover / "gradio").mkdir()  # As the omnivoice extra leaves it.
    offline = elsewhere["env"] | {"UV_OFFLINE": "1", "UV_CACHE_DIR": str(tmp_path / "cache")}
    assert subprocess.run(["make", "run"], cwd=clone, env=offline, check=False).returncode
    (clone / "data").mkdir()
    (clone / "data/secret_key").write_text("the operator's")
    server = serving(["make", "run"], tmp_path, **elsewhere | {"cwd": clone})
    try:
        wait_until(lambda: server.answers("/readyz"), 800)
    finally:
        server.stop()
    assert not leftover.exists()
    assert "omnivoice" in printed(clone / ".venv/bin/pip", "list")
    assert (clone / "data/secret_key").read_text() == "the operator's"
    assert "pip install" not in printed("make", "--dry-run", "run", cwd=clone)
    assert "requirements-dev.txt" in printed("make", "--dry-run", "lint", cwd=clone)
