"""The spool's figures, read at each scrape."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gateway.store.ledger import Ledger


class SpoolMetrics(Collector):
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def collect(self) -> Iterator[Metric]:
        set_aside, size = self._ledger.committer.set_aside, self._ledger.spool.size()
        yield CounterMetricFamily("decide_ledger_set_aside", "Records that the database refused", set_aside)
        yield GaugeMetricFamily("decide_ledger_spool_bytes", "Size of the records that wait on local disk", size)
