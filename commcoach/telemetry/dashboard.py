"""What an instance's tallies say about a pilot."""

from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import accumulate

from django.utils import timezone

from commcoach.instances.models import Instance
from commcoach.plots import plot
from commcoach.telemetry import measures
from voice.jobs.client import QUEUE_WAIT
from voice.telemetry import Count, Timing
from voice.tts.chain import FALLBACKS, OUTAGES

BUDGETS = {measures.FIRST_INTERIM: 1200, measures.FINAL: 2500}
ENOUGH_TURNS = 20
"""With fewer, the 95th percentile is just the slowest turn."""

_TIMINGS = {
    measures.FIRST_INTERIM: "First interim after speech starts",
    measures.FINAL: "Final after speech ends",
    measures.FIRST_AUDIO: "First reply audio after the message",
    QUEUE_WAIT: "A final's wait for a worker",
    measures.SEGMENT_LENGTH: "Length of a turn",
}
_COUNTS = {
    measures.STREAMS_CLOSED: "Streams closed, by reason",
    measures.REPLIES: "Replies, by outcome",
}

Spread = Counter[int]
"""How often each number of milliseconds occurred."""


def percentile(spread: Spread, percent: int) -> int | None:
    if not spread:
        return None
    values = sorted(spread)
    ranks = list(accumulate(100 * spread[value] for value in values))
    return values[bisect_left(ranks, percent * spread.total())]


@dataclass(frozen=True)
class Row:
    device: str
    count: int
    median: int | None
    high: int | None
    verdict: str


@dataclass(frozen=True)
class Panel:
    title: str
    budget: int | None
    rows: list[Row]
    plot: str


class Pilot:
    def __init__(self, instance: Instance, days: int) -> None:
        today = timezone.now().date()
        self._days = [today - timedelta(days=back) for back in reversed(range(days))]
        self._spreads: dict[str, dict[str, dict[date, Spread]]] = defaultdict(
            lambda: defaultdict(lambda: defaultdict(Counter))
        )
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        tallies = instance.tallies.filter(day__gte=self._days[0])
        tallies = tallies.exclude(measure=QUEUE_WAIT.name) | tallies.filter(label="stt.final")
        fields = "measure", "device", "day", "label", "milliseconds", "count"
        for measure, device, day, label, milliseconds, count in tallies.values_list(*fields):
            self._spreads[measure][device][day][milliseconds] += count
            self._counts[measure][label] += count

    def panels(self) -> list[Panel]:
        return [self._panel(timing) for timing in _TIMINGS if timing.name in self._spreads]

    def streams(self) -> list[tuple[str, int, int, float]]:
        """For each device: sockets opened, reconnects, and the reconnects' percentage."""
        reconnects = self._counted(measures.RECONNECTS)
        return [
            (device, opened, reconnects[device], 100 * reconnects[device] / opened)
            for device, opened in sorted(self._counted(measures.STREAMS_OPENED).items())
        ]

    def counts(self) -> dict[str, list[tuple[str, int]]]:
        return {title: self._counted(count).most_common() for count, title in _COUNTS.items()}

    def backends(self) -> list[tuple[str, int, int, int]]:
        """For each voice backend: the replies that it began, its outages, and its fallbacks."""
        tallies = [self._counts[m.name] for m in (measures.FIRST_AUDIO, OUTAGES, FALLBACKS)]
        spoken, outages, fallbacks = tallies
        names = sorted({name for tally in tallies for name in tally})
        return [(name, spoken[name], outages[name], fallbacks[name]) for name in names]

    def _counted(self, count: Count) -> Counter[str]:
        return self._counts[count.name]

    def _panel(self, timing: Timing) -> Panel:
        budget, devices = BUDGETS.get(timing), sorted(self._spreads[timing.name].items())
        rows = [_row(device, sum(days.values(), Counter()), budget) for device, days in devices]
        series = {
            device: [percentile(days[day], 95) for day in self._days] for device, days in devices
        }
        labels = [f"{day.day} {day:%b}" for day in self._days]
        limit = ("budget", budget) if budget else None
        return Panel(_TIMINGS[timing], budget, rows, plot(labels, series, limit=limit))


def _row(device: str, spread: Spread, budget: int | None) -> Row:
    high = percentile(spread, 95)
    if budget is None or high is None:
        verdict = ""
    elif spread.total() < ENOUGH_TURNS:
        verdict = "too few turns to judge"
    else:
        verdict = "within budget" if high <= budget else "over budget"
    return Row(device, spread.total(), percentile(spread, 50), high, verdict)
