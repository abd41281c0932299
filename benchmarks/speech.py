"""Streams a corpus through the real socket at speaking pace, beside stock faster-whisper."""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from faster_whisper import WhisperModel
from tqdm import tqdm

from benchmarks.corpus import (
    NOISE,
    TALK_SECONDS,
    Recording,
    add_corpus_option,
    compare,
    longest_gap,
    read_corpus,
    words,
)
from benchmarks.deployment import Deployment
from benchmarks.speaker import Heard, Speaker
from voice.stt.engine import SttConfig, WhisperEngine
from voice.stt.segmenter import Rules

PARTS = ("sentences", "talks", "noise")


@dataclass(frozen=True)
class Result:
    recording: Recording
    heard: Heard
    stock_text: str
    stock_seconds: float


class Bench:
    def __init__(self, speaker: Speaker, *, paced: bool) -> None:
        self._speaker = speaker
        self.paced = paced
        config = SttConfig()
        engine = WhisperEngine(config)
        folder = engine.fetch(engine.models_for("en")[0])
        self._stock = WhisperModel(str(folder), engine.device, cpu_threads=config.stt_threads)

    async def hear(self, recording: Recording, language: str) -> Heard:
        session = await self._speaker.new_session(language)
        return await self._speaker.say(session, recording.samples, paced=self.paced)

    async def run(self, recordings: Sequence[Recording]) -> list[Result]:
        """The two take turns, so that neither has the cores at the other's expense."""
        results = []
        for recording in tqdm(recordings, leave=False, disable=None):
            heard = await self.hear(recording, recording.language)
            began = time.monotonic()
            segments, _ = self._stock.transcribe(recording.samples, recording.language, beam_size=1)
            text = "".join(segment.text for segment in segments)
            results.append(Result(recording, heard, text, time.monotonic() - began))
        return results


def error_rates(results: Sequence[Result]) -> str:
    recordings = [result.recording for result in results]
    ours = compare(recordings, [result.heard.text for result in results]).wer
    stock = compare(recordings, [result.stock_text for result in results]).wer
    return f"{ours:.1%} (stock {stock:.1%})"


def spread(seconds: Sequence[float]) -> str:
    if not seconds:
        return "none"
    median, high = np.percentile(seconds, [50, 95]) * 1000
    return f"median {median:.0f} ms, 95th percentile {high:.0f} ms (n = {len(seconds)})"


def report_latencies(results: Sequence[Result]) -> None:
    interims, right_words, finals, stock = [], [], [], []
    for result in results:
        recording, heard = result.recording, result.heard
        start, end = recording.speech_span
        first_word = words(recording.text, recording.language)[:1]
        texts = sorted(heard.interims + heard.finals)
        right = [at for at, text in texts if words(text, recording.language)[:1] == first_word]
        interims += [at - start for at, _ in texts[:1]]
        right_words += [at - start for at in right[:1]]
        finals += [at - end for at, _ in heard.finals[-1:]]
        stock.append(Rules().silence + result.stock_seconds)
    print(f"  first text after speech starts: {spread(interims)}")
    print(f"  right first word:               {spread(right_words)}")
    print(f"  final after speech ends:        {spread(finals)}")
    print(f"  silence wait + stock:           {spread(stock)}")
    print(f"  ours / stock:                   {np.median(finals) / np.median(stock):.2f}")


async def sentences(bench: Bench, recordings: Sequence[Recording], language: str) -> None:
    results = await bench.run(recordings)
    counts = [len(result.heard.finals) for result in results]
    print(f"{language}: {len(results)} clips, word errors {error_rates(results)}")
    print(f"  without a final: {counts.count(0)}; split: {sum(count > 1 for count in counts)}")
    if bench.paced:
        report_latencies(results)


async def talk(bench: Bench, recording: Recording) -> None:
    [result] = await bench.run([recording])
    errors = compare([recording], [result.heard.text])
    print(f"{recording.path.name}: {recording.seconds:.0f} s, word errors {error_rates([result])}")
    print(f"  finals: {len(result.heard.finals)}; words dropped: {errors.deletions}", end="; ")
    print(f"added: {errors.insertions}; most in a row: {longest_gap(errors)}")
    if bench.paced:
        delay = result.heard.finals[-1][0] - recording.speech_span[1]
        print(f"  last final after speech ends: {delay * 1000:.0f} ms")


async def noise(bench: Bench, recordings: Sequence[Recording], language: str) -> None:
    invented = {r.path.name: (await bench.hear(r, language)).text for r in recordings}
    invented = {name: text for name, text in invented.items() if text}
    print(f"noise heard as {language}: finals for {len(invented)} of {len(recordings)} files")
    for name, text in invented.items():
        print(f"  {name}: {text}")


async def measure(bench: Bench, options: argparse.Namespace) -> None:
    corpus = read_corpus(options.corpus)
    random.Random(options.seed).shuffle(corpus)
    for language in options.languages:
        spoken = [recording for recording in corpus if recording.language == language]
        short = [recording for recording in spoken if recording.seconds < TALK_SECONDS]
        if "sentences" in options.parts and short:
            await sentences(bench, short[: options.clips], language)
        for recording in spoken if "talks" in options.parts else ():
            if recording.seconds >= TALK_SECONDS:
                await talk(bench, recording)
        if "noise" in options.parts:
            await noise(bench, [r for r in corpus if r.language == NOISE], language)
        sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_option(parser)
    parser.add_argument("--languages", nargs="+", default=["de", "en"])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--clips", type=int, help="sentences per language (default: all)")
    parser.add_argument("--seed", type=int, default=0, help="for the choice of sentences")
    parser.add_argument("--unpaced", action="store_true", help="send at once: accuracy only")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Deployment(Path(folder)) as deployment:
        speaker = Speaker(deployment.serve().url, deployment.key)
        asyncio.run(measure(Bench(speaker, paced=not options.unpaced), options))


if __name__ == "__main__":
    main()
