"""How true the report's measures are, and what vocabulary hints do, through the real routes."""

import argparse
import asyncio
import random
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import soxr

from benchmarks.corpus import (
    NOISE,
    Recording,
    add_corpus_option,
    add_half_option,
    compare,
    read_corpus,
    sentences_in,
    words,
)
from benchmarks.deployment import LISTENING_ONLY, temporary_deployment
from benchmarks.speaker import Speaker
from voice.audio import RATE, Samples, samples_in, to_pcm
from voice.tts.backends.piper import PiperConfig, PiperEngine, say

PAUSES = (0.4, 0.5, 0.8, 1.5, 3)
HESITANT = [
    "I would, {0}, like to talk about the budget.",
    "{0}, the customer was not happy with it.",
    "We need a better plan for, {0}, next month.",
    "My first idea is, {0}, a shorter report.",
    "Let us decide this, {0}, before Friday.",
]


async def report_on(speaker: Speaker, samples: Samples, language: str) -> Any:
    await speaker.say(session := await speaker.new_session(language), samples, paced=False)
    async with speaker.http() as http:
        return (await http.get(f"{session}/report")).raise_for_status().json()


def trimmed(clip: Recording) -> Samples:
    return clip.samples[slice(*map(samples_in, clip.speech_span))]


async def pace(speaker: Speaker, options: argparse.Namespace, language: str) -> None:
    """The truth is the transcript's words over the time from the first to the last."""
    errors, ours, true = [], np.zeros(2), np.zeros(2)
    for clip in sentences_in(options, language)[: options.clips]:
        report = await report_on(speaker, clip.samples, language)
        truth = len(clip.text.split()), len(trimmed(clip)) / RATE
        if report["wordsPerMinute"]:
            errors.append(abs(report["wordsPerMinute"] / (60 * truth[0] / truth[1]) - 1))
            ours, true = ours + np.array([report["words"], report["seconds"]]), true + truth
    overall = (ours[0] / ours[1]) / (true[0] / true[1]) - 1
    print(
        f"{language} pace: {overall:+.1%} over all; a clip's median error {np.median(errors):.1%}"
    )
    print(f"  within 10 %: {sum(error <= 0.1 for error in errors)} of {len(errors)} clips")


async def pauses(speaker: Speaker, options: argparse.Namespace, language: str) -> None:
    """Each clip is joined to itself by a pause of zeros or of faint noise."""
    errors, noise = [], np.random.default_rng(0)
    clips = [clip for clip in sentences_in(options, language) if clip.seconds < 7]
    for number, clip in enumerate(clips[: options.clips]):
        seconds, speech = PAUSES[number % len(PAUSES)], trimmed(clip)
        level = np.abs(speech).max() / 300 * (number % 2)
        gap = noise.normal(0, level, samples_in(seconds)).astype(np.float32)
        report = await report_on(speaker, np.concatenate([gap, speech, gap, speech]), language)
        errors.append(min((p["seconds"] - seconds for p in report["pauses"]), key=abs, default=9))
    found = sum(abs(error) <= 0.1 for error in errors)
    print(f"{language} pauses within 100 ms: {found} of {len(errors)}", end="; ")
    print(f"errors from {1000 * min(errors):+.0f} to {1000 * max(errors):+.0f} ms")


async def hesitations(speaker: Speaker, options: argparse.Namespace, language: str) -> None:
    """The corpus marks none, so this speech is Piper's."""
    if language != "en":
        return
    engine = PiperEngine(PiperConfig())
    voice, kept = engine.load(engine.models_for("en")[0]), []
    for text in [text.format(sound) for text in HESITANT for sound in ("um", "uh", "erm", "uhm")]:
        samples = soxr.resample(
            np.concatenate(list(say(voice, text))), voice.config.sample_rate, RATE
        )
        heard = await speaker.transcribe(to_pcm(samples), "en")
        kept.append(bool(re.search(r"\b(u+h*m+|u+h+|e+r+m*|a+h+)\b", heard, re.IGNORECASE)))
    print(f"synthetic hesitation sounds that the recogniser kept: {sum(kept)} of {len(kept)}")


def rare_names(clips: Sequence[Recording], heard: Sequence[str]) -> list[str]:
    """Words that the transcripts capitalise inside a sentence and that were never recognised."""
    known = set(re.findall(r"\w+", " ".join(heard).lower()))
    mixed_case = [clip.text for clip in clips if not clip.text.isupper()]
    names = re.findall(r"(?<=[\w,] )[A-ZÄÖÜА-Я][^\W\d]{3,}", "\n".join(mixed_case))
    return sorted({name for name in names if name.lower() not in known})


async def hints(speaker: Speaker, options: argparse.Namespace, language: str) -> None:
    clips = sentences_in(options, language)
    plain = [await speaker.transcribe(to_pcm(clip.samples), language) for clip in clips]
    everything = [r for r in read_corpus(options.corpus) if r.language == language]
    spoken = rare_names(clips, plain)
    others = [clip for clip in everything if clip not in clips]
    unspoken = rare_names(others, [clip.text for clip in clips])
    prompt = ", ".join(spoken + random.Random(0).sample(unspoken, min(50, len(unspoken))))
    hinted = [await speaker.transcribe(to_pcm(c.samples), language, prompt=prompt) for c in clips]
    found = set(words(" ".join(hinted), language))
    recalled = sum(set(words(name, language)) <= found for name in spoken)
    print(
        f"{language}, {prompt.count(',') + 1} hints: names now right: {recalled} of {len(spoken)}"
    )
    for title, has_names in ("with such a name", True), ("without", False):
        chosen = [i for i, c in enumerate(clips) if any(n in c.text for n in spoken) == has_names]
        a, b = (
            compare([clips[i] for i in chosen], [t[i] for i in chosen]) for t in (plain, hinted)
        )
        print(f"  word errors in the {len(chosen)} clips {title}: {a.wer:.1%}, then {b.wer:.1%}")
    noises = [r for r in read_corpus(options.corpus) if r.language == NOISE]
    texts = [await speaker.transcribe(to_pcm(r.samples), language, prompt=prompt) for r in noises]
    print(f"  noise files with any text: {sum(map(bool, texts))} of {len(texts)}")


PARTS = {"pace": pace, "pauses": pauses, "hesitations": hesitations, "hints": hints}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_option(parser)
    add_half_option(parser)
    parser.add_argument("--languages", nargs="+", default=["de", "en"])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--clips", type=int, help="per language (default: all)")
    options = parser.parse_args()
    with temporary_deployment(LISTENING_ONLY) as deployment:
        speaker = Speaker(deployment.serve().url, deployment.key)
        for part in options.parts:
            for language in options.languages:
                asyncio.run(PARTS[part](speaker, options, language))


if __name__ == "__main__":
    main()
