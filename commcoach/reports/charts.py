from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from django.utils.formats import date_format, number_format
from django.utils.translation import gettext as _

from commcoach.plots import plot
from commcoach.reports.report import Report

MOST_POINTS = 40
_PAUSE_CLASSES = (0.3, 0.5, 1, 2, 4)


def delivery_charts(report: Report) -> Iterator[tuple[str, str]]:
    turns = [entry.delivery for entry in report.transcript if entry.delivery]
    if len(turns) > 1 and report.words_per_minute:
        yield _by_turn(_("Words a minute, turn by turn"), [turn.words_per_minute for turn in turns])
    if report.pauses:
        counts = Counter(max(c for c in _PAUSE_CLASSES if c <= p.seconds) for p in report.pauses)
        labels = [f"≥ {number_format(shortest)} s" for shortest in _PAUSE_CLASSES]
        title = _("Pauses by length")
        yield title, plot(labels, {title: [counts[c] for c in _PAUSE_CLASSES]}, bars=True)


def progress_charts(report: Report) -> Iterator[tuple[str, str]]:
    if len(steps := report.progress) < 2:
        return
    labels = [date_format(step.created_at, "j M") for step in steps]
    title = _("Words a minute")
    yield title, plot(labels, {title: [step.words_per_minute for step in steps]})
    if any(step.hedges_per_100_words is not None for step in steps):
        habits = {
            _("Hedges"): [step.hedges_per_100_words for step in steps],
            _("Filler words"): [step.fillers_per_100_words for step in steps],
        }
        yield _("In 100 words"), plot(labels, habits)


def _by_turn(title: str, values: Sequence[float | None]) -> tuple[str, str]:
    """In a long session, each point is the mean of some turns."""
    size = -(-len(values) // MOST_POINTS)
    starts = range(0, len(values), size)
    groups = [list(filter(None, values[start : start + size])) for start in starts]
    means = [round(fmean(group)) if group else None for group in groups]
    return title, plot([str(start + 1) for start in starts], {title: means})
