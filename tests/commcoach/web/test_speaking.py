"""Real Chromium against the server that `make run` starts."""

import numpy as np
from playwright.async_api import async_playwright, expect

from tests.support.models import encode, english, speech
from tests.support.processes import installed
from voice.audio import RATE

QUESTION = "Tomorrow I have a job interview and I am nervous."

WATCH_THE_PAGE = """
window.played = 0;
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (...when) {
  if (this.buffer.getChannelData(0).some((sample) => Math.abs(sample) > 0.05)) {
    this.addEventListener("ended", () => (window.played += this.buffer.duration));
  }
  start.apply(this, when);
};
"""


async def test_speak_see_the_words_and_hear_the_answer(default_server, tmp_path):
    microphone = tmp_path / "microphone.wav"
    microphone.write_bytes(encode(np.pad(speech(QUESTION), (RATE // 2, RATE)), rate=48000))
    arguments = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}%noloop",
    ]
    chromium = installed("chromium", "chromium-browser", "google-chrome")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=arguments)
        page = await browser.new_page()
        problems = []
        page.on("pageerror", lambda error: problems.append(error.message))
        await page.add_init_script(WATCH_THE_PAGE)
        await page.goto(default_server.server.url)
        await page.get_by_label("Username").fill("demo")
        await page.get_by_label("Password").fill(default_server.password)
        await page.get_by_role("button", name="Log in").click()
        await page.get_by_role("button", name="Start talking").click()

        await expect(page.locator("#interim")).to_contain_text("omorrow", timeout=30_000)
        final = page.locator("#conversation .user")
        assert english(await final.inner_text()) == english(QUESTION)
        await expect(page.locator("#conversation .assistant")).to_contain_text(" ", timeout=30_000)
        await page.wait_for_function("played > 1")
        await expect(page.locator("#banner")).to_be_hidden()
        assert problems == []
