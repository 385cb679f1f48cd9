"""The models that a server holds. Each follows the newest export in its folder."""

import asyncio
import contextlib
import gc
import logging
import re
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nmt_tf.config.data import Codes
from nmt_tf.errors import UserError
from nmt_tf.export.warmup import warmup_value
from nmt_tf.files import user_path
from nmt_tf.process import release_freed_memory, start_tensorflow
from nmt_tf.runs import exports
from nmt_tf.runs.exports import COMPILING
from nmt_tf.runs.folder import RunFolder
from nmt_tf.server.batching import Batcher
from nmt_tf.server.corrections import Corrections
from nmt_tf.server.metrics import Metrics
from nmt_tf.server.refusals import Refused
from nmt_tf.translation.export_model import ExportModel
from nmt_tf.translation.model import Columns, Model, Row
from nmt_tf.translation.opening import find_model

LONE_NAME = "nmt"
_NAME = r"[A-Za-z0-9][\w.-]*"
_POLL_SECONDS = 1.0
_KERNELS = 2048  # that oneDNN keeps. Requests have ever new shapes, so a larger cache would only grow.
_log = logging.getLogger(__name__)


class Version(NamedTuple):
    number: int
    model: ExportModel


def named_folders(items: Sequence[str]) -> dict[str, Path]:
    """From the value of --model. A run folder stands for its exports."""
    folders: dict[str, Path] = {}
    for item in items:
        named = None if user_path(item).exists() else re.fullmatch(rf"({_NAME})=(.+)", item, re.ASCII)
        path = user_path(named[2] if named else item).absolute()
        name = named[1] if named else _folder_name(path) if items[1:] else LONE_NAME
        if name in folders or not re.fullmatch(_NAME, name, re.ASCII):
            raise UserError(f"--model: {path} cannot be named {name}", "give each model a name, as in en_fr=PATH")
        run = exports.find_model(path)
        folders[name] = run.export_dir if isinstance(run, RunFolder) else path
        if isinstance(run, RunFolder) and not exports.newest_export(run.export_dir):
            raise UserError(f"{path} holds no export", "give its --export_dir, or write one with nmt_tf.export")
    if not folders:
        raise UserError("--model is required", "see --help")
    return folders


def _folder_name(path: Path) -> str:
    return next((own.name for own in (path, *path.parents) if own.name != "export" and not own.name.isdigit()), "")


class ServedModel:
    version: Version
    corrections: Corrections | None = None

    def __init__(self, name: str, folder: Path, max_queue: int, metrics: Metrics) -> None:
        self.name, self._folder, self._max_queue, self._metrics = name, folder, max_queue, metrics
        self._batcher = Batcher(metrics.batch_rows.labels(name).observe)
        metrics.waiting.labels(name).set_function(lambda: self._batcher.waiting)
        self._tried: object = None
        self._signatures: set[str] = set()  # that have been asked for, and that a new version warms up
        find_model(folder)  # which refuses a folder that is no export of ours, before TensorFlow loads

    @property
    def languages(self) -> tuple[Codes, Codes]:
        return self.version.model.languages

    def load_newest(self) -> bool:
        """Unless it has been tried already. It is warmed up before it takes a request."""
        export = self._folder if exports.is_export(self._folder) else exports.newest_export(self._folder)
        if not export or (state := _state_of(export)) == self._tried:
            return False
        self._tried = state
        model = ExportModel(export, {})
        start_tensorflow(kernels=_KERNELS)
        model.load(optimised=True)
        for signature in {model.usual_signature, COMPILING, *self._signatures.copy()} & model.signatures.keys():
            inputs = model.signatures[signature].input_types.items()
            model.call(signature, {name: [warmup_value(name, kind is str)] for name, kind in inputs})
        self.version = Version(int(export.name) if export.name.isdecimal() else 1, model)
        self._metrics.version.labels(self.name).set(self.version.number)
        _log.info(f"Serving {export} as {self.name}.")
        return True

    async def run(self) -> None:
        await asyncio.gather(self._batcher.run(), self._follow_folder())

    async def _follow_folder(self) -> None:
        retired: weakref.WeakSet[ExportModel] = weakref.WeakSet()
        is_due = False
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if is_due and not retired:  # its last request is done, and only cycles in its graph are left
                gc.collect()
                release_freed_memory()
                is_due = False
            previous = weakref.ref(self.version.model)
            try:
                if await asyncio.to_thread(self.load_newest):
                    retired.update(filter(None, [previous()]))
                    is_due = True
            except Exception as error:  # whatever is wrong with it, the version before still works
                _log.warning(f"{self.name} stays at version {self.version.number}: {error}")
                is_due = True

    async def call(self, model: Model, signature: str, columns: Columns, may_refuse: bool = True) -> list[Row]:
        count = len(columns["text"])
        if may_refuse and count > self._max_queue:
            raise Refused(413, f"the request has {count:,} texts", f"send at most {self._max_queue:,} at a time")
        if may_refuse and self._batcher.waiting + count > self._max_queue:
            raise Refused(429, "too many texts are waiting", "try again soon")
        self._signatures.add(signature)
        return await self._batcher.call(model, signature, columns)


def _state_of(export: Path) -> object:
    """This changes while an export is being copied into place, so one that failed to load is tried again."""
    with contextlib.suppress(OSError):
        return export.resolve(), sorted((file.name, file.stat().st_size) for file in export.rglob("*"))
    return object()
