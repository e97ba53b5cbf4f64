"""Every file that a config is made of is read through here, so that a change to any of them is noticed."""

import hashlib
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import ScalarNode

from gateway.config.problems import Place

_TEXT = "tag:yaml.org,2002:str"
_MERGE = "tag:yaml.org,2002:merge"

UNREADABLE = object()


class _KeysAsWritten(SafeConstructor):
    """An option named `true`, `007` or `1.10` is that text, not what YAML would make of it."""

    def flatten_mapping(self, node: Any) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, ScalarNode) and key.tag != _MERGE:
                if key.value in seen and node.merge is None:  # a merged mapping is seen again, with its overrides
                    raise ConstructorError(None, None, f"duplicate key {key.value!r}: keep one", key.start_mark)
                seen.add(key.value)
                key.tag = _TEXT
        return super().flatten_mapping(node)


_KeysAsWritten.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_scalar)


class Files:
    """The files that have been read, with the digest of what each held (None if it could not be read)."""

    def __init__(self) -> None:
        self.digests: dict[Path, bytes | None] = {}
        self.yaml_text: dict[Path, str] = {}

    def read(self, path: Path, place: Place) -> bytes | None:
        try:
            content = path.read_bytes()
        except (OSError, ValueError) as error:
            self.digests[path] = _digest(path) if isinstance(error, IsADirectoryError) else None
            place.problem(f"the file cannot be read ({getattr(error, 'strerror', error)}): check its path")
            return None
        self.digests[path] = hashlib.sha256(content).digest()
        return content

    def list_folder(self, folder: Path) -> list[Path]:
        self.digests[folder] = _digest(folder)
        return _visible_files(folder) if folder.is_dir() else []

    def read_yaml(self, path: Path, place: Place) -> Any:
        """The file's one document, or `UNREADABLE`."""
        content = self.read(path, place)
        if content is None:
            return UNREADABLE
        self.yaml_text[path] = content.decode(errors="replace")
        yaml = YAML(typ="safe", pure=True)
        yaml.Constructor = _KeysAsWritten
        try:
            return yaml.load(content)
        except MarkedYAMLError as error:  # the error's own text would quote the line, which may hold a key
            line = error.problem_mark.line + 1
            place.problem(f"line {line}: not valid YAML: {error.problem}{_invisible_cause(content, line)}")
        except (YAMLError, ValueError, TypeError, RecursionError):
            place.problem("not valid YAML: save it as plain UTF-8 text")
        return UNREADABLE

    def current_digests(self) -> dict[Path, bytes | None]:
        """Modification times would mislead: Kubernetes swaps a symlink, and editors touch unchanged files."""
        return {path: _digest(path) for path in self.digests}


def _invisible_cause(content: bytes, failing_line: int) -> str:
    for number, line in enumerate(content.splitlines()[:failing_line], 1):
        if re.search(rb"^ *(\t|\xc2\xa0)|:\xc2\xa0", line):
            return f" (line {number} has a tab or a no-break space: use plain spaces)"
    return ""


def _digest(path: Path) -> bytes | None:
    try:
        content = repr(_visible_files(path)).encode() if path.is_dir() else path.read_bytes()
    except (OSError, ValueError):
        return None
    return hashlib.sha256(content).digest()


def _visible_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith(".") and path.is_file())
