"""Whisper on a window shorter than its usual 30 s. docs/speed.md has the reasons."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_compression_ratio

from voice.audio import RATE, Samples
from voice.failure import Failure
from voice.languages import AUTO, has_words
from voice.stt.activity import is_clearly_speech
from voice.stt.recogniser import Clip, Recognition

FULL_WINDOW = 30
SILENCE_AFTER_SPEECH = 3
"""Seconds. In a window barely longer than the speech, Whisper loops."""
FRAMES_A_SECOND = 100
MOST_TOKENS = 224
LOOPING_COMPRESSION = 2.4
GUESSING_LOG_PROBABILITY = -1
LIKELY_NO_SPEECH = 0.6
PERHAPS_NO_SPEECH = 0.2


@dataclass(frozen=True)
class Effort:
    shortest_window: int
    tokens_a_second: int
    tries_again: bool


CAREFUL = Effort(shortest_window=15, tokens_a_second=25, tries_again=True)
HASTY = Effort(shortest_window=5, tokens_a_second=12, tries_again=False)


@dataclass(frozen=True)
class _Decoding:
    text: str
    language: str
    tokens: int
    mean_log_probability: float
    no_speech_probability: float
    hit_the_cap: bool

    @property
    def is_repetitive(self) -> bool:
        return bool(get_compression_ratio(self.text) > LOOPING_COMPRESSION)

    @property
    def is_a_guess(self) -> bool:
        return self.mean_log_probability < GUESSING_LOG_PROBABILITY

    def is_invented_for(self, clip: Clip) -> bool:
        """Whisper writes something for any sound. Its doubt counts if Silero shares it."""
        if not has_words(self.text):
            return True
        if self.is_a_guess and self.no_speech_probability > LIKELY_NO_SPEECH:
            return True
        doubts = self.is_a_guess or self.no_speech_probability > PERHAPS_NO_SPEECH
        return doubts and not is_clearly_speech(clip.samples)


class Whisper:
    def __init__(self, folder: Path, device: str, compute_type: str, threads: int) -> None:
        self._whisper = WhisperModel(
            str(folder), device, compute_type=compute_type, cpu_threads=threads
        )
        self._model = self._whisper.model

    def recognise(
        self, clips: Sequence[Clip], effort: Effort, is_wanted: Callable[[int], bool]
    ) -> Iterator[tuple[int, Recognition]]:
        """Yields results by their clip's index. Skips clips that are no longer wanted."""
        batches: dict[int, list[int]] = defaultdict(list)
        for index, clip in enumerate(clips):
            batches[self._window(clip, effort)].append(index)
        for window, indices in batches.items():
            if not (indices := [index for index in indices if is_wanted(index)]):
                continue
            batch = [clips[index] for index in indices]
            encoded = self._encode(batch, window)
            if not any(map(is_wanted, indices)):
                continue
            seconds = max(len(clip.samples) for clip in batch) / RATE
            cap = min(MOST_TOKENS, 8 + round(seconds * effort.tokens_a_second))
            for index, decoding in zip(indices, self._decode(encoded, batch, cap), strict=True):
                yield index, self._judge(clips[index], decoding, effort)

    def check_language(self, language: str) -> None:
        if self._model.is_multilingual:
            known = self._whisper.hf_tokenizer.token_to_id(f"<|{language}|>") is not None
        else:
            known = language == "en"
        if not known and language != AUTO:
            raise Failure(
                "unsupported_language", f"The speech model does not know the language {language}."
            )

    def _judge(self, clip: Clip, decoding: _Decoding, effort: Effort) -> Recognition:
        if decoding.is_invented_for(clip) or (decoding.is_repetitive and not effort.tries_again):
            return Recognition("", decoding.language)
        is_suspect = decoding.hit_the_cap or decoding.is_repetitive or decoding.is_a_guess
        if is_suspect and effort.tries_again:
            decoding = self._in_the_full_window(Clip(clip.samples, decoding.language))
            if decoding.is_invented_for(clip):
                return Recognition("", decoding.language)
        log_probability = decoding.mean_log_probability * decoding.tokens
        return Recognition(decoding.text, decoding.language, log_probability, decoding.tokens)

    def _in_the_full_window(self, clip: Clip) -> _Decoding:
        clips = [clip]
        encoded = self._encode(clips, FULL_WINDOW)
        [decoding] = self._decode(encoded, clips, MOST_TOKENS)
        # People do repeat themselves, but only a loop never ends.
        if decoding.hit_the_cap and decoding.is_repetitive:
            [decoding] = self._decode(encoded, clips, MOST_TOKENS, no_repeat_ngram_size=4)
        return decoding

    def _window(self, clip: Clip, effort: Effort) -> int:
        if self._model.device == "cuda":
            return FULL_WINDOW  # It costs little there, and is what the model was trained on.
        needed = int(np.ceil(len(clip.samples) / RATE)) + SILENCE_AFTER_SPEECH
        return min(FULL_WINDOW, max(effort.shortest_window, needed))

    def _encode(self, clips: Sequence[Clip], window: int) -> ctranslate2.StorageView:
        features = np.stack([self._features(clip.samples, window) for clip in clips])
        return self._model.encode(ctranslate2.StorageView.from_array(features))

    def _features(self, samples: Samples, window: int) -> Samples:
        mel = self._whisper.feature_extractor(samples, padding=RATE // 20)
        mel = mel[:, : window * FRAMES_A_SECOND]
        # The last frame is the padding's, so repeating it equals padding the audio, at less cost.
        missing = window * FRAMES_A_SECOND - mel.shape[1]
        return np.ascontiguousarray(np.pad(mel, ((0, 0), (0, missing)), "edge"), np.float32)

    def _decode(
        self,
        encoded: ctranslate2.StorageView,
        clips: Sequence[Clip],
        cap: int,
        no_repeat_ngram_size: int = 0,
    ) -> list[_Decoding]:
        tokenizers = [self._tokenizer(language) for language in self._languages(encoded, clips)]
        prompts = [[*tokenizer.sot_sequence, tokenizer.no_timestamps] for tokenizer in tokenizers]
        results = self._model.generate(
            encoded,
            prompts,
            beam_size=1,
            max_length=2 * cap,  # CTranslate2 writes at most half of it.
            no_repeat_ngram_size=no_repeat_ngram_size,
            return_scores=True,
            return_no_speech_prob=True,
        )
        return [
            _Decoding(
                text=tokenizer.decode(result.sequences_ids[0]).rstrip(),
                language=tokenizer.language_code,
                tokens=len(result.sequences_ids[0]),
                mean_log_probability=result.scores[0],
                no_speech_probability=result.no_speech_prob,
                hit_the_cap=len(result.sequences_ids[0]) >= cap,
            )
            for result, tokenizer in zip(results, tokenizers, strict=True)
        ]

    def _languages(self, encoded: ctranslate2.StorageView, clips: Sequence[Clip]) -> list[str]:
        languages = [clip.language for clip in clips]
        if AUTO not in languages or not self._model.is_multilingual:
            return languages
        guesses = [ranked[0][0].strip("<|>") for ranked in self._model.detect_language(encoded)]
        return [
            guess if language == AUTO else language
            for language, guess in zip(languages, guesses, strict=True)
        ]

    def _tokenizer(self, language: str) -> Tokenizer:
        multilingual = self._model.is_multilingual
        return Tokenizer(self._whisper.hf_tokenizer, multilingual, "transcribe", language)
