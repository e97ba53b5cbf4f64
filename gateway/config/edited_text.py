"""What has gone from a config file's text, which shows even where the file cannot be understood."""

import re
from collections import Counter

from gateway.config.keys import digest_of_key_file
from gateway.config.load import Config
from gateway.config.problems import Place
from gateway.config.secrets import Secrets
from gateway.workspaces.keys import key_digest


class EditedText:
    """A file that was cut short, or replaced by something else, has lost nothing: it says nothing about access."""

    def __init__(self, accepted: Config, text: str, *, parses: bool) -> None:
        self._before, self._now = _without_comments(accepted.file_text), _without_comments(text)
        before, keyring = _words(self._before), accepted.keyring
        self._gone = before - _words(self._now)
        holders = [*(grant.written_as for grant in keyring.grants.values()), *(it.value for it in keyring.roles)]
        is_cut_short = not parses and accepted.file_text.startswith(text)
        is_replaced = all(map(self.has_lost, holders)) and self._gone.total() > before.total() / 2
        if is_cut_short or is_replaced:
            self._now, self._gone = self._before, Counter()

    def has_lost(self, words: str) -> bool:
        return _words(words) <= self._gone

    def has_lost_entry(self, key: str, value: str) -> bool:
        """Not if only the key is misspelt, or if the same word has gone from somewhere else."""
        before, now = (
            sum(found.casefold().startswith(value.casefold()) for found in _values(key, text, r"[^\n,}]+"))
            for text in (self._before, self._now)
        )
        return now < before and self.has_lost(value)

    def has_turned_off(self, key: str) -> bool:
        """Everywhere, as the text does not show whose each line is."""
        is_off = all(found.casefold() in ("false", "no", "off") for found in _values(key, self._now))
        return is_off and any(map(self.has_lost, ("true", "yes", "on")))

    def key_digests(self, place: Place, secrets: Secrets) -> set[str | None]:
        """Those of the keys that the text still gives, under whatever name, variable or file."""
        in_variables = (secrets.read("key", variable, None, place) for variable in _values("key_env", self._now))
        return {
            *(key_digest(key.encode()) for key in in_variables if key),
            *(digest_of_key_file(path, place, secrets) for path in _values("key_file", self._now)),
            *(digest.lower() for digest in _values("sha256", self._now)),
        }


def _without_comments(text: str) -> str:
    return re.sub(r"(?<!\S)#.*", "", text)


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[\w./-]+", text.casefold()))


def _values(key: str, text: str, value: str = r"[\w./-]+") -> list[str]:
    spellings = key.replace("_", "[_-]?")
    return re.findall(rf"""(?<![\w-]){spellings}["']?: *["']?({value})""", text, re.IGNORECASE)
