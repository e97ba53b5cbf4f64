"""A small entailment model that runs in this process, so that the gateway answers with no provider key."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from providers.answers import Reply
from providers.errors import SettingsError
from providers.local.readout import Temperatures
from providers.provider import Provider, Settings
from providers.questions import Request

if TYPE_CHECKING:
    from providers.local.decider import Decider

_DEFAULT_REVISION = "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8"
_EXTRA = ("huggingface_hub", "numpy", "onnx", "onnxruntime", "tokenizers")
# It names the extra's packages, as the gateway itself is on no index and its checkout may be elsewhere.
INSTALL_COMMAND = 'pip install "huggingface-hub>=1" "numpy>=2" "onnx>=1.20" "onnxruntime>=1.24" "tokenizers>=1,<2"'


def is_installed() -> bool:
    return all(find_spec(module) for module in _EXTRA)


class Local(Provider):
    class Options(Struct, frozen=True):
        folder: str | None = None  # holds the model's three files; nothing is downloaded then
        revision: str | None = None
        max_tokens: Annotated[int, Meta(ge=512)] = 3072  # the work of one request, over all its options
        threads: Annotated[int, Meta(ge=0)] = 0  # 0 is one for each core
        temperatures: Temperatures = Temperatures()

    default_model = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
    max_concurrency = 1  # one request uses every core; the rest take turns in the gateway's queue
    free = True

    _decider: "Decider"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if not is_installed():
            raise SettingsError("provider", f"the local model needs the `local` extra: run {INSTALL_COMMAND}")
        self._options: Local.Options = settings.options or Local.Options()
        self._thread = ThreadPoolExecutor(1, "local-model")

    async def start(self) -> None:
        self._decider = await asyncio.get_running_loop().run_in_executor(self._thread, self._load)

    async def decide(self, request: Request, model: str) -> Reply:
        cancelled = threading.Event()
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._thread, self._decider.decide, request, model, cancelled
            )
        finally:
            cancelled.set()

    async def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _load(self) -> "Decider":
        # Imported here: these need the extra, and take a second.
        from providers.local import files
        from providers.local.decider import Decider
        from providers.local.entailment import EntailmentModel

        options = self._options
        if options.folder:
            folder = files.in_folder(self.settings.folder / options.folder)
        else:
            pinned = _DEFAULT_REVISION if self.model == self.default_model else None
            folder = files.download(self.model, options.revision or pinned)
        return Decider(EntailmentModel(folder, options.threads), options.max_tokens, options.temperatures)
