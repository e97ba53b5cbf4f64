import asyncio
import json
import logging
import os

import pytest

from gateway.telemetry import scrubbing
from gateway.telemetry.log import MAX_WAITING_BYTES, Log
from providers import Request


@pytest.fixture
def pipe():
    reading, writing = os.pipe()
    with open(reading, "rb") as reader, open(writing, "wb"):
        yield reader, writing


def test_a_pipe_that_nobody_reads_stops_nothing_and_every_line_is_written_or_counted(pipe):
    reader, descriptor = pipe
    log, total = Log(logging.INFO, descriptor), MAX_WAITING_BYTES // 5000 + 100

    def read_up_to_the_report():
        lines = [json.loads(reader.readline())]
        while lines[-1]["event"] == "decision":
            lines.append(json.loads(reader.readline()))
        return lines

    async def log_then_read():
        for number in range(total):
            log.info("decision", number=number, padding="x" * 5000)
            await asyncio.sleep(0)
        return await asyncio.to_thread(read_up_to_the_report)

    *written, report = asyncio.run(log_then_read())
    assert [line["number"] for line in written] == [*range(total - log.dropped)]
    assert (report["event"], report["count"]) == ("log lines were dropped", log.dropped) and log.dropped > 0


def test_lines_for_a_reader_that_has_gone_are_counted(pipe):
    reader, descriptor = pipe
    reader.close()
    log = Log(logging.WARNING, descriptor)
    log.info("below the level")
    log.warning("one")
    log.error("two")
    assert log.dropped == 2


def scrubbed(said, state):
    request = Request(state_json=json.dumps(state).encode(), questions={}, questions_json=b"{}")
    return scrubbing.scrubbed(said, request, "sk-secret")


def test_an_echo_of_the_state_or_key_is_scrubbed():
    assert scrubbed("Teapot: ZOË 4410 for sk-secret", {"name": "Zoë", "ticket": 4410}) == "Teapot: … … for …-…"


def test_a_large_state_is_not_searched_and_only_common_words_are_kept():
    said = "Teapot invalid_request_error: Zoë 4410 is too long for sk-secret"
    assert scrubbed(said, "Zoë 4410 " * 300_000) == "… invalid_request_error: … … is too long for …-…"
