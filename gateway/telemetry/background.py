"""Work that no request waits for. A failure in it is logged and counted, as nobody else would notice."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from typing import Any

from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector

from gateway.telemetry.log import Log
from gateway.telemetry.scrubbing import crash_site

_ONE_OFF = "other"


class BackgroundTasks(Collector):
    def __init__(self, log: Log, restart_after: float = 1.0) -> None:
        self.failures = Counter({_ONE_OFF: 0})  # by the task's name
        self._log = log
        self._restart_after = restart_after
        self._tasks: set[asyncio.Task[None]] = set()

    def run_once(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    def keep_running(self, name: str, loop: Callable[[], Awaitable[None]]) -> None:
        """Run a loop until `cancel_all`, and start it again whenever it raises."""

        async def supervise() -> None:
            while True:
                try:
                    return await loop()
                except Exception as error:
                    self._report(name, error, "background task failed, and is restarted")
                await asyncio.sleep(self._restart_after)

        self.failures[name] += 0
        self.run_once(supervise())

    async def cancel_all(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def collect(self) -> Iterator[Metric]:
        family = CounterMetricFamily("decide_background_failures", "Crashes of background work", labels=["task"])
        for name, count in self.failures.copy().items():
            family.add_metric([name], count)
        yield family

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._report(_ONE_OFF, error, "background task failed")

    def _report(self, name: str, error: BaseException, event: str) -> None:
        self.failures[name] += 1
        self._log.error(event, task=name, crash=crash_site(error))
