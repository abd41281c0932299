"""The chain's policy, on a virtual clock."""

import asyncio

import pytest

from tests.support.fakes import SpellingVoice
from tests.support.voices import collect
from voice.jobs.client import Loading
from voice.tts.backend import Backend
from voice.tts.chain import Chain
from voice.tts.config import TtsConfig
from voice.tts.setup import backend_names
from voice.tts.synthesiser import Audio, Resolved, Switched, SynthesisError, Utterance, outage

pytestmark = pytest.mark.looptime

HELLO = Utterance("Hello.", "en")


class Counted(SpellingVoice):
    calls = 0
    loads_for = 0

    async def speak(self, utterance):
        self.calls += 1
        await asyncio.sleep(1)
        if self.loads_for:
            yield Loading("big")
            await asyncio.sleep(self.loads_for)
        async for event in super().speak(utterance):
            yield event


def chain_of(*voices):
    backends = [Backend(f"v{n}", voice, 3, 3, False) for n, voice in enumerate(voices, 1)]
    return Chain(backends, failures_before_skipping=2, cool_down=30)


async def switches(chain):
    events = await collect(chain.for_one_reply(), HELLO)
    assert isinstance(events[-1], Audio)
    return [event.reason for event in events if isinstance(event, Switched)]


async def test_a_failing_backend_is_skipped_until_its_cool_down_has_passed():
    first = Counted()
    first.failure = outage("Down.")
    chain = chain_of(first, Counted())
    assert [await switches(chain) for _ in range(3)] == [
        ["Down."],
        ["Down."],
        ["v1 is skipped for now. Down."],
    ]
    await asyncio.sleep(31)
    await asyncio.gather(switches(chain), switches(chain))
    assert first.calls == 3
    await asyncio.sleep(31)
    first.failure = None
    assert [await switches(chain), await switches(chain)] == [[], []]


async def test_the_last_backend_is_never_skipped_and_all_causes_are_told():
    first, last = Counted(), Counted()
    first.failure, last.failure = outage("One."), outage("Two.")
    chain = chain_of(first, last)
    for _ in range(4):
        with pytest.raises(SynthesisError, match=r"One\. Two\."):
            await switches(chain)
    assert (first.calls, last.calls) == (2, 4)


async def test_one_avatars_bad_voice_does_not_shut_the_backend_for_all():
    first = Counted()
    first.failure = SynthesisError("INVALID_PAYLOAD", "No such voice.")
    chain = chain_of(first, Counted())
    assert [await switches(chain) for _ in range(4)] == [["No such voice."]] * 4


async def test_a_backend_that_fails_in_the_middle_of_each_reply_is_skipped_too():
    first = Counted()
    chain = chain_of(first, Counted())
    for _ in range(3):
        reply = chain.for_one_reply()
        for first.failure in None, outage("Down."):
            await collect(reply, HELLO)
    assert first.calls == 4


async def test_a_trial_that_proves_nothing_costs_no_second_cool_down():
    first = Counted()
    chain = chain_of(first, Counted())
    for first.failure in outage("Down."), outage("Down."), SynthesisError("INVALID_PAYLOAD", "No."):
        await asyncio.sleep(31)
        await switches(chain)
    first.failure = None
    assert await switches(chain) == []


async def test_only_audio_extends_a_deadline():
    class Chatty:
        async def speak(self, utterance):
            while True:
                await asyncio.sleep(2)
                yield Resolved({})

    assert await switches(chain_of(Chatty(), Counted())) == ["v1 sent no audio for 3 s."]


async def test_only_the_last_backend_is_waited_for_while_it_loads():
    first, last = Counted(), Counted()
    first.loads_for = last.loads_for = 300
    assert await switches(chain_of(first, last)) == ["The model big is not loaded yet."]


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({}, "piper"),
        ({"XI_API_KEY": "k"}, "elevenlabs piper"),
        (
            {"TTS_WS_URL": "ws://127.0.0.1:1", "TTS_OMNIVOICE_MODEL_ID": "m"},
            "elevenlabs omnivoice piper",
        ),
        ({"TTS_OMNIVOICE_WS_URL": "ws://127.0.0.1:1"}, "omnivoice piper"),
        ({"XI_API_KEY": "k", "TTS_BACKENDS": "piper, omnivoice"}, "piper omnivoice"),
    ],
)
def test_the_chain_holds_the_configured_backends(monkeypatch, settings, names):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert backend_names(TtsConfig()) == names.split()
