"""Streams a corpus through the real socket at speaking pace, beside stock faster-whisper."""

import argparse
import asyncio
import random
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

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
    without_pauses,
)
from benchmarks.deployment import temporary_deployment
from benchmarks.figures import Latencies
from benchmarks.speaker import Heard, Speaker
from voice.audio import Samples
from voice.stt.engine import SttConfig, WhisperEngine

PARTS = ("sentences", "talks", "hurried", "noise")


@dataclass(frozen=True)
class Result:
    recording: Recording
    heard: Heard
    stock_text: str


class Bench:
    def __init__(self, speaker: Speaker, *, paced: bool) -> None:
        self._speaker = speaker
        self.paced = paced
        config = SttConfig()
        engine = WhisperEngine(config)
        folder = engine.fetch(engine.models_for("en")[0])
        self._stock = WhisperModel(str(folder), engine.device, cpu_threads=config.stt_threads)

    async def hear(self, samples: Samples, language: str) -> Heard:
        session = await self._speaker.new_session(language)
        return await self._speaker.say(session, samples, paced=self.paced)

    async def run(self, recordings: Sequence[Recording], *, hurried: bool = False) -> list[Result]:
        """The two take turns, so that neither has the cores at the other's expense."""
        results = []
        for recording in tqdm(recordings, leave=False, disable=None):
            samples = without_pauses(recording.samples) if hurried else recording.samples
            heard = await self.hear(samples, recording.language)
            segments, _ = self._stock.transcribe(samples, recording.language, beam_size=1)
            text = "".join(segment.text for segment in segments)
            results.append(Result(recording, heard, text))
        return results


def error_rates(results: Sequence[Result]) -> str:
    recordings = [result.recording for result in results]
    ours = compare(recordings, [result.heard.text for result in results]).wer
    stock = compare(recordings, [result.stock_text for result in results]).wer
    return f"{ours:.1%} (stock {stock:.1%})"


async def sentences(bench: Bench, recordings: Sequence[Recording], language: str) -> None:
    results = await bench.run(recordings)
    counts = [len(result.heard.finals) for result in results]
    print(f"{language}: {len(results)} clips, word errors {error_rates(results)}")
    print(f"  without a final: {counts.count(0)}; split: {sum(count > 1 for count in counts)}")
    if bench.paced:
        print(Latencies.of(recordings, [result.heard for result in results]))


async def talk(bench: Bench, recording: Recording, *, hurried: bool) -> None:
    [result] = await bench.run([recording], hurried=hurried)
    errors = compare([recording], [result.heard.text])
    title = f"{recording.path.name}: {recording.seconds:.0f} s{' less its pauses' * hurried}"
    print(f"{title}, word errors {error_rates([result])}")
    print(f"  finals: {len(result.heard.finals)}; words dropped: {errors.deletions}", end="; ")
    print(f"added: {errors.insertions}; most in a row: {longest_gap(errors)}")
    if bench.paced and not hurried:
        delay = result.heard.finals[-1][0] - recording.speech_span[1]
        print(f"  last final after speech ends: {delay * 1000:.0f} ms")


async def noise(bench: Bench, recordings: Sequence[Recording], language: str) -> None:
    invented = {r.path.name: (await bench.hear(r.samples, language)).text for r in recordings}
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
        for recording, part in product(spoken, ("talks", "hurried")):
            if part in options.parts and recording.seconds >= TALK_SECONDS:
                await talk(bench, recording, hurried=part == "hurried")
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
    with temporary_deployment() as deployment:
        speaker = Speaker(deployment.serve().url, deployment.key)
        asyncio.run(measure(Bench(speaker, paced=not options.unpaced), options))


if __name__ == "__main__":
    main()
