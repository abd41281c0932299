"""Reads an uploaded recording, no further than its sender is allowed."""

import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor
from io import Reader
from tempfile import TemporaryFile

from commcoach.database import query
from commcoach.instances import allowances
from commcoach.limits import limits
from voice.audio import RATE, Samples
from voice.failure import Failure
from voice.recordings import decode_recording

# A small file can hold an hour of silence, which takes hundreds of megabytes to decode.
_decoders = ThreadPoolExecutor(2, "decoder")


async def read_recording(upload: Reader[bytes], user_id: int) -> Samples:
    allowance = allowances.upload_seconds()
    left = await query(allowance.left_for, user_id)
    longest = min(left, limits.commcoach_max_upload_seconds)
    try:
        loop = asyncio.get_running_loop()
        recording = await loop.run_in_executor(_decoders, _decode, upload, longest)
    except Failure as failure:
        if failure.code == "limit_exceeded" and left < limits.commcoach_max_upload_seconds:
            await query(allowance.spend, user_id, left + 1)  # Refuses, and says until when.
        raise
    await query(allowance.spend, user_id, max(1, len(recording) // RATE))
    return recording


def _decode(upload: Reader[bytes], longest: int) -> Samples:
    with TemporaryFile() as file:  # M4A needs seeking, which a request does not offer.
        shutil.copyfileobj(upload, file)
        file.seek(0)
        return decode_recording(file, longest)
