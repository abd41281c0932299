"""The package, installed away from the checkout."""

import os
import subprocess
import sys

import httpx
import pytest

from benchmarks.deployment import CHECKOUT, Process, free_port, own_environment, wait_until
from tests.support.client import Client, audio_of
from tests.support.models import english
from tests.support.resuming import SENTENCES, chunks_of
from voice.hub import HubConfig


@pytest.mark.timeout(600)
@pytest.mark.skipif(
    not os.environ.get("COMMCOACH_TEST_WHEEL"),
    reason="it installs all packages once more; set COMMCOACH_TEST_WHEEL=1",
)
async def test_the_wheel_serves_the_page_and_answers_a_spoken_turn(tmp_path, fetched_models):
    def run(*command):
        subprocess.run(command, cwd=tmp_path, check=True)

    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", CHECKOUT)
    run(sys.executable, "-m", "venv", "--without-pip", "elsewhere")
    [wheel], programs = tmp_path.glob("*.whl"), tmp_path / "elsewhere/bin"
    install = ["install", "--quiet", "--no-compile", "-c", CHECKOUT / "requirements.txt", wheel]
    run(sys.executable, "-m", "pip", "--python", programs / "python", *install)

    port, command = free_port(), programs / "commcoach"
    environment = own_environment() | {
        "XDG_DATA_HOME": str(tmp_path / "share"),
        "COMMCOACH_MODEL_DIR": str(HubConfig().commcoach_model_dir),
    }
    del environment["COMMCOACH_DATA_DIR"]
    (tmp_path / ".env").write_text(f"PORT={port}")
    options = {"cwd": tmp_path, "env": environment}
    with (log := tmp_path / "log").open("wb") as output:
        popen = subprocess.Popen([command, "serve"], stdout=output, stderr=output, **options)
    server = Process(popen, log, f"http://127.0.0.1:{port}")
    try:
        wait_until(lambda: server.answers("/readyz"))
        key = subprocess.check_output([command, "apikey", "demo"], text=True, **options).strip()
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
    finally:
        assert server.stop() == 0
    assert "Password: " in log.read_text()
    assert (tmp_path / "share/commcoach/data/commcoach.sqlite3").exists()
