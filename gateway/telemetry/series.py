"""Counts as plain numbers by label values, which become Prometheus' objects only when they are scraped.

The library's own series take a lock at each step, and with many workspaces they crowd the processor's cache.
Only the event loop counts here, and a scrape's thread reads copies.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

Labels = tuple[str, ...]


class Counter(Collector):
    def __init__(self, name: str, about: str, labels: str, per_unit: int = 1) -> None:
        """Counts are whole, so sums are exact: money has `per_unit` of them to the dollar."""
        self.counts: defaultdict[Labels, int] = defaultdict(int)
        self._name, self._about, self._labels, self._per_unit = name, about, labels.split(), per_unit

    def collect(self) -> Iterator[Metric]:
        family = CounterMetricFamily(self._name, self._about, labels=self._labels)
        for values, count in self.counts.copy().items():
            family.add_metric(values, count / self._per_unit)
        yield family


class Histogram(Collector):
    def __init__(self, name: str, about: str, labels: str, bounds: Sequence[float]) -> None:
        self._name, self._about, self._labels, self._bounds = name, about, labels.split(), bounds
        # A count for each bound, one for all above them, and the sum.
        self._series: defaultdict[Labels, list[float]] = defaultdict(lambda: [0] * (len(bounds) + 2))

    def start(self, values: Labels) -> None:
        self._series[values][-1] += 0

    def observe(self, values: Labels, amount: float) -> None:
        series = self._series[values]
        series[bisect_left(self._bounds, amount)] += 1
        series[-1] += amount

    def collect(self) -> Iterator[Metric]:
        family = HistogramMetricFamily(self._name, self._about, labels=self._labels)
        bounds = [*(str(float(bound)) for bound in self._bounds), "+Inf"]
        for values, (*counts, total) in self._series.copy().items():
            family.add_metric(values, list(zip(bounds, accumulate(counts), strict=True)), total)
        yield family
