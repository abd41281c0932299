"""The page in Chromium: how soon a voice silences the coach, and what must not silence it."""

import argparse
import asyncio
import json
import random
import shutil
from collections.abc import Sequence
from typing import Any

import numpy as np
from playwright.async_api import Browser, Page, async_playwright

from benchmarks.corpus import (
    Recording,
    add_corpus_option,
    add_half_option,
    add_spontaneous_option,
    read_corpus,
    sentences_in,
    words,
)
from benchmarks.deployment import CHECKOUT, Deployment, temporary_deployment
from benchmarks.figures import spread
from benchmarks.loopback import read_request, serving
from voice.audio import RATE, Samples

DEVICES = CHECKOUT / "tests/support/browser_devices.js"
_PAUSES = "contexts[0].pausedAt"


class ReadingCoach:
    """Each reply is three more of these sentences."""

    def __init__(self, sentences: Sequence[str]) -> None:
        self._sentences = sentences
        self._chance = random.Random(0)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        await read_request(scope, receive)
        delta = {"content": " ".join(self._chance.sample(self._sentences, 3))}
        body = (
            f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta}]})}\n\ndata: [DONE]\n\n"
        )
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": body.encode()})


class Trial:
    """A fresh page, which knows nothing of its room yet, with a coach that has begun to speak."""

    def __init__(self, page: Page) -> None:
        self._page = page

    async def begin(self, url: str, password: str, echo: dict[str, float] | None) -> None:
        page = self._page
        script = f"useScriptedMicrophone(); window.echo = {json.dumps(echo)};"
        await page.add_init_script(DEVICES.read_text() + script)
        await page.goto(url)
        await page.fill("[name=username]", "demo")
        await page.fill("[name=password]", password)
        await page.keyboard.press("Enter")
        await page.click("#talk")
        await page.wait_for_selector("#debug-lines :text('STT-OPEN')", state="attached")
        await page.fill("#text", "Go on")
        await page.keyboard.press("Enter")
        await page.wait_for_selector("[data-state=botSpeaking]")

    async def say(self, samples: Samples) -> float:
        """Returns when it began, on the page's clock."""
        began: float = await self._page.evaluate(
            "s => say(JSON.parse(s))", json.dumps(samples.tolist())
        )
        return began / 1000

    async def pauses(self) -> list[float]:
        return [ms / 1000 for ms in await self._page.evaluate(_PAUSES)]

    async def outcome(self) -> tuple[str, bool]:
        """What the user is taken to have said, and whether the reply was cut short."""
        await self._page.wait_for_selector("[data-state=listening]", timeout=90_000)
        await asyncio.sleep(1.5)
        said = await self._page.locator("#conversation .user").all_inner_texts()
        is_cut = "Interrupted" in await self._page.inner_text("#conversation")
        return " ".join(said).removeprefix("Go on").strip(), is_cut


class Bench:
    def __init__(self, browser: Browser, demo: Deployment) -> None:
        self._browser = browser
        self._login = demo.serve().url, demo.password
        self._chance = random.Random(0)

    async def _trial(self, *, has_echo: bool) -> Trial:
        for context in self._browser.contexts:
            await context.close()
        gain = 10 ** (self._chance.uniform(-25, -10) / 20)
        echo = {"gain": gain, "delay": self._chance.uniform(0.05, 0.25)} if has_echo else None
        trial = Trial(await self._browser.new_page())
        await trial.begin(*self._login, echo)
        return trial

    async def voices(self, clips: Sequence[Recording], *, has_echo: bool) -> None:
        delays, turns, first_words = [], 0, 0
        for clip in clips:
            trial = await self._trial(has_echo=has_echo)
            await asyncio.sleep(self._chance.uniform(1, 3))
            onset = await trial.say(clip.samples) + clip.speech_span[0]
            delays += [max(0, at - onset) for at in await trial.pauses() if at > onset - 0.5][:1]
            said, _ = await trial.outcome()
            turns += bool(said)
            first_words += words(said, "en")[:1] == words(clip.text, "en")[:1]
        print(f"a voice, {'with' if has_echo else 'without'} echo: silent after {spread(delays)}")
        print(f"  of {len(clips)}: {turns} became a turn, {first_words} with the right first word")

    async def false_alarms(self, name: str, sounds: Sequence[Samples | None]) -> None:
        turns, cut, pauses = [], 0, 0
        for sound in sounds:
            trial = await self._trial(has_echo=sound is None)
            if sound is not None:
                await asyncio.sleep(self._chance.uniform(1, 3))
                await trial.say(sound)
            said, is_cut = await trial.outcome()
            turns += [said] if said else []
            cut, pauses = cut + is_cut, pauses + len(await trial.pauses())
        print(f"{name}: of {len(sounds)} replies, {cut} cut short; {pauses} pauses; turns: {turns}")


async def measure(options: argparse.Namespace) -> None:
    read = sentences_in(options, "en")
    sentences = [clip.text for clip in read if clip.text.endswith(".") and clip.seconds < 7]
    spontaneous = read_corpus(options.spontaneous)
    [cough] = [r.samples for r in read_corpus(options.corpus) if r.path.stem == "cough"]
    async with serving(ReadingCoach(sentences)) as coach, async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with temporary_deployment({"COACH_BASE_URL": coach}) as demo:
            bench = Bench(browser, demo)
            if "voices" in options.parts:
                for has_echo in False, True:
                    clips = [clip for clip in read if clip.seconds < 6][: options.clips]
                    await bench.voices(clips, has_echo=has_echo)
            if "echo" in options.parts:
                await bench.false_alarms("echo", [None] * options.replies)
            if "backchannels" in options.parts:
                sounds = [r.samples for r in spontaneous if r.seconds < 1]
                await bench.false_alarms("backchannels", sounds)
            if "coughs" in options.parts:
                await bench.false_alarms("coughs", np.array_split(cough, len(cough) // (2 * RATE)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_option(parser)
    add_half_option(parser)
    add_spontaneous_option(parser)
    parser.add_argument("--parts", nargs="+", default=["voices", "echo", "backchannels", "coughs"])
    parser.add_argument("--clips", type=int, default=10)
    parser.add_argument("--replies", type=int, default=20)
    asyncio.run(measure(parser.parse_args()))


if __name__ == "__main__":
    main()
