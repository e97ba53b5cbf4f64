import re

import msgspec

from gateway.config import file_format
from tests.support.needs import ROOT


def words_of(page):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", (ROOT / "docs" / page).read_text()))))


def test_every_config_key_is_documented():
    entries = [it for it in vars(file_format).values() if getattr(it, "__module__", "") == file_format.__name__]
    keys = {key for entry in entries if isinstance(entry, msgspec.StructMeta) for key in entry.__struct_fields__}
    twins = {key for key in keys if key.endswith("_file")}
    assert len(keys) > 50 and keys - twins - words_of("configuration.md") == set()


def test_every_metric_is_documented(shared_gateway):
    served = set(re.findall(r"^# TYPE (\w+)", shared_gateway.get("/metrics").text, re.MULTILINE))
    assert served == {word for word in words_of("operations.md") if word.startswith("decide_")}
