"""Finding the model's files: in a folder, in the hub's cache, or by download."""

import sys
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from providers.errors import SettingsError

FILES = ("config.json", "tokenizer.json", "model.safetensors")


def in_folder(folder: Path) -> Path:
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise SettingsError("options.folder", f"{folder} lacks {', '.join(missing)}: copy the model's files there")
    return folder


def download(model: str, revision: str | None) -> Path:
    try:
        cached = [try_to_load_from_cache(model, name, revision=revision) for name in FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        print(f"Downloading {model} from huggingface.co. This happens once.", file=sys.stderr)
        paths = [hf_hub_download(model, name, revision=revision) for name in FILES]
    except Exception as error:  # the hub's client raises many unrelated kinds
        raise SettingsError(
            "model",
            f"{model} could not be downloaded ({type(error).__name__}). Allow access to huggingface.co, "
            f"or copy its {', '.join(FILES)} into a folder and set options.folder, "
            "or use a hosted provider by setting TYPESAFE_API_KEY or OPENROUTER_API_KEY",
        ) from error
    return Path(paths[0]).parent
