"""Runs in RealtimeSTT's own environment, and imports nothing of ours.

Each input line names a file of PCM. It is fed at speaking pace, and the texts are written back
with their times.
"""

import json
import logging
import os
import sys
import threading
import time
from pathlib import Path

from RealtimeSTT import AudioToTextRecorder

CHUNK_BYTES, CHUNK_SECONDS = 3200, 0.1
PATIENCE_SECONDS = 15


def main() -> None:
    final_model, interim_model, language = sys.argv[1:]
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # The library prints.
    interims: list[tuple[float, str]] = []
    finals: list[tuple[float, str]] = []
    # Its fastest settings that keep our wait for silence.
    recorder = AudioToTextRecorder(
        model=final_model,
        realtime_model_type=interim_model,
        language=language,
        device="cpu",
        compute_type="int8",
        beam_size=1,
        beam_size_realtime=1,
        post_speech_silence_duration=0.6,
        early_transcription_on_silence=0.16,
        enable_realtime_transcription=True,
        init_realtime_after_seconds=0.1,
        realtime_processing_pause=0.2,
        on_realtime_transcription_update=lambda text: interims.append((time.monotonic(), text)),
        silero_onnx_threads=1,
        use_microphone=False,
        spinner=False,
        no_log_file=True,
        level=logging.ERROR,
    )

    def collect() -> None:
        while True:
            text = recorder.text()
            finals.append((time.monotonic(), text))

    threading.Thread(target=collect, daemon=True).start()
    print("ready", file=answers, flush=True)
    for line in sys.stdin:
        pcm = Path(line.strip()).read_bytes()
        interims.clear()
        finals.clear()
        began, chunks = time.monotonic(), -(-len(pcm) // CHUNK_BYTES)
        for number in range(chunks + round(PATIENCE_SECONDS / CHUNK_SECONDS)):
            time.sleep(max(0, began + (number + 1) * CHUNK_SECONDS - time.monotonic()))
            chunk = pcm[number * CHUNK_BYTES : (number + 1) * CHUNK_BYTES]
            recorder.feed_audio(chunk.ljust(CHUNK_BYTES, b"\0"))
            is_idle = recorder.state == "listening" and not recorder.has_pending_recordings()
            if number >= chunks and finals and is_idle:
                break
        heard = [[(at - began, text) for at, text in texts if text] for texts in (interims, finals)]
        print(json.dumps(heard), file=answers, flush=True)
    recorder.shutdown()


if __name__ == "__main__":
    main()
