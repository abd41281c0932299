"""What is measured goes to Prometheus, and to whoever else listens in this process."""

from collections.abc import Callable

import prometheus_client

type Listener = Callable[[str, str, float], None]
"""Takes the measure's name, its label's value, and the seconds."""

listeners: list[Listener] = []

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1, 1.2, 1.8, 2.5, 5, 10, 30, 60, 150)


class Timing:
    def __init__(self, name: str, meaning: str, label: str) -> None:
        self.name = name
        self._histogram = prometheus_client.Histogram(
            f"commcoach_{name}_seconds", meaning, [label], buckets=_SECONDS
        )

    def observe(self, label: str, seconds: float) -> None:
        self._histogram.labels(label).observe(seconds)
        for listener in listeners:
            listener(self.name, label, seconds)


class Count:
    def __init__(self, name: str, meaning: str, label: str) -> None:
        self.name = name
        self._counter = prometheus_client.Counter(f"commcoach_{name}", meaning, [label])

    def add(self, label: str) -> None:
        self._counter.labels(label).inc()
        for listener in listeners:
            listener(self.name, label, 0)
