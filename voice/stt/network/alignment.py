"""When each token was said, from where the decoder looked while it wrote it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voice.audio import Samples

_SMOOTHING_FRAMES = 7


def first_frames(attention: Samples, skipped_rows: int) -> list[int]:
    """Takes heads by tokens by frames, and gives the frame at which each token begins."""
    attention = attention / (attention.sum(axis=2, keepdims=True) + 1e-12)
    focus = (attention - attention.mean(axis=1, keepdims=True)) / (
        attention.std(axis=1, keepdims=True) + 1e-12
    )
    margin = _SMOOTHING_FRAMES // 2
    padded = np.pad(focus[:, skipped_rows:], ((0, 0), (0, 0), (margin, margin)), "edge")
    windows = np.sort(sliding_window_view(padded, _SMOOTHING_FRAMES, axis=2))
    return _best_path(windows[..., margin].mean(axis=0))


def _best_path(gains: Samples) -> list[int]:
    """Dynamic time warping, a row at a time: each token takes over from the one before."""
    frames = np.arange(gains.shape[1])
    best = np.cumsum(gains[0])
    steps = []
    for row in gains[1:]:
        earlier = np.concatenate([[-np.inf], best[:-1]])
        sums = np.cumsum(row)
        on_entry = np.maximum(best, earlier) - (sums - row)
        peaks = np.maximum.accumulate(on_entry)
        entries = np.maximum.accumulate(np.where(on_entry == peaks, frames, 0))
        steps.append((entries, earlier > best))
        best = peaks + sums
    starts, frame = [], int(frames[-1])
    for entries, is_diagonal in reversed(steps):
        starts.append(frame := int(entries[frame]))
        frame -= int(is_diagonal[frame])
    return [0, *reversed(starts)]
