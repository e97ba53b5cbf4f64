"""The config when there is no file: one workspace, on the providers whose keys are set, or else the local model."""

import os

from gateway.config.fake import FAKE
from gateway.config.file_format import ConfigFile, ConnectionEntry, KeyEntry, WorkspaceEntry
from gateway.config.problems import Place
from providers import local
from providers.openrouter import OpenRouter
from providers.typesafe import TypeSafe

WORKSPACE = "default"
KEY_VARIABLE = "DECIDE_API_KEY"


def stand_in(schema_labels: list[str], place: Place, fake: bool = False) -> ConfigFile:
    hosted = {"typesafe": TypeSafe.key_variable, "openrouter": OpenRouter.key_variable}
    names = [FAKE] if fake else [name for name, variable in hosted.items() if _is_set(variable)]
    if not names and not local.is_installed():
        place.problem(
            f"There is no model to ask. Set {' or '.join(hosted.values())}, "
            f"try `serve --fake` for made-up answers, or install the local model with {local.INSTALL_COMMAND}"
        )
        return ConfigFile()
    connections = {name: ConnectionEntry(name) for name in names or ["local"]}
    keys = [KeyEntry("default", key_env=KEY_VARIABLE, scopes=["decide", "records"])] if _is_set(KEY_VARIABLE) else []
    workspace = WorkspaceEntry(keys=keys, connections=[*connections], schemas=schema_labels, allow_questions=True)
    return ConfigFile(connections, {WORKSPACE: workspace})


def _is_set(variable: str) -> bool:
    return bool(os.environ.get(variable, "").strip())
