import asyncio
import json
import logging

from gateway.telemetry.background import BackgroundTasks
from gateway.telemetry.log import Log


def test_a_task_that_dies_is_restarted_logged_without_its_message_and_counted(tmp_path):
    async def crash():
        raise RuntimeError("a private state")

    async def run(tasks):
        starts, recovered = [], asyncio.Event()

        async def loop():
            starts.append(None)
            if len(starts) < 3:
                await crash()
            recovered.set()
            await asyncio.Event().wait()

        tasks.run_once(crash())
        tasks.keep_running("writer", loop)
        await recovered.wait()
        await tasks.cancel_all()

    with open(tmp_path / "log", "w+") as file:
        tasks = BackgroundTasks(log := Log(logging.INFO, file.fileno()), restart_after=0)
        asyncio.run(run(tasks))
        log.flush()
    written = (tmp_path / "log").read_text()
    lines = [json.loads(line) for line in written.splitlines()]
    assert sorted(line["task"] for line in lines) == ["other", "writer", "writer"]
    assert all(line["crash"].startswith("RuntimeError at") for line in lines) and "private" not in written
    (family,) = tasks.collect()
    assert {sample.labels["task"]: sample.value for sample in family.samples} == {"other": 1, "writer": 2}
