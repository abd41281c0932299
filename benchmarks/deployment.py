"""Real server and worker processes on loopback, for benchmarks and tests."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

MANAGE = [sys.executable, str(Path(__file__).resolve().parent.parent / "manage.py")]

SERVICE_SETTINGS = ("COACH_", "ELEVENLABS_", "XI_", "TTS_", "REDIS_URL", "DATABASE_URL", "DJANGO_")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until(condition: Callable[[], object], seconds: float = 240) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {seconds} s")
        time.sleep(0.05)


@dataclass(frozen=True)
class Process:
    popen: subprocess.Popen[bytes]
    log: Path
    url: str = ""

    def stop(self) -> int:
        self.popen.terminate()
        try:
            return self.popen.wait(20)
        finally:
            self.popen.kill()

    def answers(self, path: str) -> bool:
        if self.popen.poll() is not None:
            raise RuntimeError(f"The process ended:\n{self.log.read_text()}")
        with suppress(httpx.TransportError):
            return httpx.get(self.url + path, trust_env=False).is_success
        return False


class Deployment(ExitStack):
    """The demo in a folder of its own. It reaches no service but those in `settings`."""

    def __init__(self, folder: Path, settings: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self._folder = folder
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(SERVICE_SETTINGS)}
        self._environment = inherited | {"COMMCOACH_DATA_DIR": str(folder), **(settings or {})}
        self.manage("migrate")
        self.password = self.manage("demo").partition("Password: ")[2].partition("\n")[0]
        self.key = self.manage("apikey", "demo").splitlines()[-1]

    def manage(self, *arguments: str) -> str:
        # Away from the checkout, so that its .env is not read.
        return subprocess.check_output(
            [*MANAGE, *arguments], cwd=self._folder, env=self._environment, text=True
        )

    def start(self, *arguments: str, url: str = "", **settings: str) -> Process:
        log = self._folder / f"{arguments[0]}-{time.monotonic_ns()}.log"
        with log.open("wb") as output:
            popen = subprocess.Popen(
                [*MANAGE, *arguments],
                cwd=self._folder,
                env=self._environment | settings,
                stdout=output,
                stderr=output,
            )
        process = Process(popen, log, url)
        self.callback(process.stop)
        return process

    def serve(self, until: str = "/readyz", **settings: str) -> Process:
        port = settings.get("PORT") or free_port()
        server = self.start("serve", f"--port={port}", url=f"http://127.0.0.1:{port}", **settings)
        wait_until(lambda: server.answers(until))
        return server
