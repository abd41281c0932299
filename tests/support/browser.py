"""Real Chromium on the real server, with the default recogniser and voice and a scripted coach."""

import asyncio
import json
import sqlite3
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from benchmarks.deployment import Deployment, free_port
from benchmarks.loopback import serving
from tests.support.coach_endpoint import CoachEndpoint
from tests.support.models import english, speech
from tests.support.processes import WARN, assert_no_complaint, installed

expect.set_options(timeout=30_000)


class Visitor:
    def __init__(self, page):
        self.page = page
        self.sent, self.requests, self.problems = [], [], []
        self.status, self.banner = page.locator("#status"), page.locator("#banner")
        self.said = page.locator("#conversation .user")
        self.answers = page.locator("#conversation .assistant")
        page.on("pageerror", lambda error: self.problems.append(error.message))
        page.on("console", self._note_violation)
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("websocket", self._listen_in)

    def _note_violation(self, message):
        if "Content Security Policy" in message.text:
            self.problems.append(message.text)

    def _listen_in(self, socket):
        socket.on("framesent", lambda frame: self.sent.append(json.loads(frame)))

    async def log_in(self, url, password):
        await self.page.goto(url)
        await self.page.fill("[name=username]", "demo")
        await self.page.fill("[name=password]", password)
        await self.page.keyboard.press("Enter")
        await expect(self.page.locator("#talk")).to_be_enabled()

    async def press(self, name):
        await self.page.get_by_role("button", name=name, exact=True).click()

    async def start_talking(self):
        await self.press("Start talking")
        await expect(self.page.locator("#debug-lines")).to_contain_text("STT-OPEN")

    async def say(self, text):
        await self.play(speech(text))

    async def play(self, samples):
        await self.page.evaluate("s => say(JSON.parse(s))", json.dumps(samples.tolist()))

    async def reaches(self, state):
        await expect(self.page.locator("footer")).to_have_attribute("data-state", state)

    async def type(self, text):
        await self.page.fill("#text", text)
        await self.page.keyboard.press("Enter")

    async def words(self):
        return [english(text) for text in await self.said.all_inner_texts()]

    async def until(self, expression):
        """Playwright's own waiting needs `eval`, which the page's policy forbids."""
        async with asyncio.timeout(30):
            while not await self.page.evaluate(expression):  # noqa: ASYNC110
                await asyncio.sleep(0.05)


class Network:
    """A loopback relay in front of the server, which can lose all traffic for a while."""

    def __init__(self, port):
        self._port = port
        self._writers = []
        self.is_up = True
        self.is_silent = False
        """Traffic vanishes, and no connection learns of it."""

    async def connect(self, reader, writer):
        upstream, to_upstream = await asyncio.open_connection("127.0.0.1", self._port)
        self._writers += [writer, to_upstream]
        await asyncio.gather(self._carry(reader, to_upstream), self._carry(upstream, writer))

    async def _carry(self, reader, writer):
        is_broken = False
        with suppress(OSError), closing(writer):
            while (data := await reader.read(65536)) and self.is_up:
                if not (is_broken := is_broken or self.is_silent):
                    writer.write(data)
            if is_broken:  # Not even its end is passed on.
                await writer.wait_closed()

    def close(self):
        for writer in self._writers:
            writer.close()


@pytest.fixture(scope="session")
def site_server(tmp_path_factory, fetched_models):
    port = free_port()
    settings = {
        "COACH_BASE_URL": f"http://127.0.0.1:{port}",
        "COMMCOACH_ALLOWED_HOSTS": "coach.test",
        **WARN,
    }
    with Deployment(tmp_path_factory.mktemp("site"), settings) as deployment:
        deployment.server, deployment.coach_port = deployment.serve(), port
        yield deployment
        assert_no_complaint(deployment.server)


@pytest.fixture
async def site(site_server):
    def sql(statement, *values):
        with (
            closing(sqlite3.connect(site_server.server.log.with_name("commcoach.sqlite3"))) as db,
            db,
        ):
            return db.execute(statement, values).fetchall()

    sql("update instances_instance set voice_provider = 'streamedStt', streams_on_phones_only = 0")
    site_server.sql, site_server.url = sql, site_server.server.url
    site_server.coach = CoachEndpoint("Very good.")
    async with serving(site_server.coach, site_server.coach_port):
        yield site_server


@pytest.fixture
async def browse():
    """Opens a page. Its microphone is scripted, unless Chromium's own arguments are given."""
    chromium = installed("chromium", "chromium-browser", "google-chrome")
    visitors = []
    async with AsyncExitStack() as stack:
        playwright = await stack.enter_async_context(async_playwright())

        async def browse(*arguments, script="", **options):
            browser = await playwright.chromium.launch(executable_path=chromium, args=arguments)
            stack.push_async_callback(browser.close)
            page = await browser.new_page(**options)
            devices = Path(__file__).with_name("browser_devices.js").read_text()
            await page.add_init_script(
                f"{devices}{'' if arguments else 'useScriptedMicrophone();'}{script}"
            )
            visitors.append(Visitor(page))
            return visitors[-1]

        yield browse
    assert [problem for visitor in visitors for problem in visitor.problems] == []


@pytest.fixture
async def far_visitor(site, browse):
    """One whose `network` can fail."""
    network = Network(int(site.url.rpartition(":")[2]))
    async with await asyncio.start_server(network.connect, "127.0.0.1", 0) as relay:
        visitor = await browse()
        visitor.network = network
        await visitor.log_in(f"http://127.0.0.1:{relay.sockets[0].getsockname()[1]}", site.password)
        yield visitor
        network.close()
        relay.abort_clients()


@pytest.fixture
async def visitor(site, browse):
    visitor = await browse()
    await visitor.log_in(site.url, site.password)
    return visitor
