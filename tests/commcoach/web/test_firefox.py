"""Firefox refuses a microphone in a context with a forced rate. Playwright cannot drive it."""

import asyncio
import json
import os
import subprocess

import pytest

from benchmarks.deployment import wait_until
from benchmarks.loopback import read_request, serving
from tests.support.processes import installed

PREFERENCES = {
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    "media.autoplay.default": 0,
    "network.dns.disabled": True,  # It would look for updates and add-ons.
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
PAGE = """<script type="module">
import { SpeechCapture } from "SERVER/static/web/capture.js";
const report = (result) => fetch("/", { method: "POST", body: JSON.stringify(result) });
const samples = [];
const capture = new SpeechCapture({
  onError: (problem) => report({ problem: `${problem.code} ${problem.message}` }),
  onChunk(pcm) {
    samples.push(...pcm);
    if (samples.length < 2 * capture.sampleRate) return;
    const second = samples.slice(-capture.sampleRate);
    report({ pitch: second.filter((sample, i) => sample >= 0 && second[i - 1] < 0).length });
  },
});
capture.startCapture();
</script>"""


@pytest.fixture
def loudspeaker(tmp_path):
    """Without any output device, Firefox never starts an AudioContext."""
    socket = tmp_path / "pulse"
    modules = ["module-null-sink", f"module-native-protocol-unix auth-anonymous=1 socket={socket}"]
    command = [installed("pulseaudio"), "-n", "--exit-idle-time=-1", "--use-pid-file=false"]
    environment = {"HOME": str(tmp_path), "PULSE_SERVER": f"unix:{socket}"}
    with subprocess.Popen([*command, *(f"--load={m}" for m in modules)], env=environment) as server:
        try:
            wait_until(socket.exists, 20)
            yield os.environ | environment
        finally:
            server.terminate()


async def test_its_fake_microphones_tone_keeps_its_pitch_at_the_stated_rate(
    site, loudspeaker, tmp_path
):
    firefox = installed("firefox-esr", "firefox")
    lines = [f'user_pref("{name}", {json.dumps(value)});' for name, value in PREFERENCES.items()]
    (tmp_path / "user.js").write_text("\n".join(lines))
    reports = asyncio.Queue()

    async def page(scope, receive, send):
        if scope["method"] == "POST":
            reports.put_nowait(await read_request(scope, receive))
        await send(
            {
                "type": "http.response.start",
                "status": 200,
                "headers": [(b"content-type", b"text/html")],
            }
        )
        await send(
            {"type": "http.response.body", "body": PAGE.replace("SERVER", site.url).encode()}
        )

    async with serving(page) as url:
        process = await asyncio.create_subprocess_exec(
            firefox, "--headless", "--no-remote", "--profile", tmp_path, url, env=loudspeaker
        )
        try:
            report = await asyncio.wait_for(reports.get(), 60)
        finally:
            process.terminate()
            await process.wait()
    assert report.get("problem") is None
    assert report["pitch"] == pytest.approx(1000, rel=0.03)
