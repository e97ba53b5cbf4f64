"""Values kept outside the config file: `X_env` names a variable and `X_file` a file. None is ever printed."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from gateway.config.files import Files
from gateway.config.problems import Place


class Secrets:
    """With `are_at_hand` false nothing is read, and a placeholder stands for each key."""

    def __init__(self, files: Files, folder: Path, *, are_at_hand: bool = True) -> None:
        self._are_at_hand = are_at_hand
        self._files = files
        self._folder = folder

    def read(self, stem: str, variable: str | None, file: str | None, place: Place) -> str | None:
        """The value of `<stem>_env` or `<stem>_file`, trimmed. None if neither is set, or after a problem."""
        if variable and file:
            place.problem(f"has both {stem}_env and {stem}_file: keep one")
            return None
        if not self._are_at_hand:
            if variable and not variable.isidentifier():
                (place / f"{stem}_env").problem("give a variable's name here, not its value")
            return f"placeholder-{quote(variable or file or '')}" if (variable or file) and stem != "url" else None
        if variable:
            place /= f"{stem}_env"
            value = os.environ.get(variable, "").strip()
            if not value and re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):
                place.problem(f"the variable {variable} is not set: export it")
            elif not value:  # probably the secret itself
                place.problem("no such variable is set: give a variable's name here, not its value")
        elif file:
            place /= f"{stem}_file"
            content = self._files.read(self._folder / file, place)
            value = (content or b"").decode("utf-8-sig", "replace").strip()
            if content is not None and not value:
                place.problem("the file is empty: put the value in it")
        else:
            return None
        if stem != "url" and value and not re.fullmatch(r"[!-~]+", value):
            place.problem("the key holds a space or a character outside ASCII: copy it again")
            return None
        return value or None
