"""The models that a server holds. Each follows the newest export in its folder."""

import asyncio
import contextlib
import gc
import logging
import re
import weakref
from collections.abc import Sequence
from pathlib import Path

from nmt_tf.config.data import Codes
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.process import release_freed_memory
from nmt_tf.runs import exports
from nmt_tf.runs.folder import RunFolder
from nmt_tf.server.batching import Batcher
from nmt_tf.server.corrections import Corrections
from nmt_tf.server.metrics import Metrics
from nmt_tf.server.refusals import Refused
from nmt_tf.server.versions import Version, Versions
from nmt_tf.translation.cutting import LONGEST_WHOLE
from nmt_tf.translation.model import Call, Model, Row
from nmt_tf.translation.rejoining import CutInASentence

LONE_NAME = "nmt"
_NAME = r"[A-Za-z0-9][\w.-]*"
_POLL_SECONDS = 1.0
_log = logging.getLogger(__name__)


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

    def __init__(self, name: str, folder: Path, max_queue: int, metrics: Metrics, engine: str = "auto") -> None:
        self.name, self._max_queue, self._metrics = name, max_queue, metrics
        self._versions = Versions(folder, engine)
        self._batcher = Batcher(metrics.batch_rows.labels(name).observe)
        self._waiting = 0  # texts of the requests that are not answered yet
        metrics.waiting.labels(name).set_function(lambda: self._waiting)
        self._signatures: set[str] = set()  # that have been asked for, and that a new version warms up

    @property
    def languages(self) -> tuple[Codes, Codes]:
        return self.version.model.languages

    def load_newest(self) -> bool:
        """Whether there was another version to serve. It is warmed up before it takes a request."""
        wanted = self._signatures | ({"with_match"} if self.corrections else set())  # for a correction's near matches
        if not (version := self._versions.better_than(getattr(self, "version", None), wanted)):
            return False
        self.version = version
        self._metrics.version.labels(self.name).set(version.number)
        _log.info(f"Serving {version.export} as {self.name}.")
        return True

    async def run(self) -> None:
        await asyncio.gather(self._batcher.run(), self._follow_folder())

    async def _follow_folder(self) -> None:
        retired: weakref.WeakSet[Model] = weakref.WeakSet()
        is_due = False
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if is_due and not retired:  # its last request is done, and only cycles in its graph are left
                gc.collect()
                release_freed_memory()
                is_due = False
            previous = weakref.ref(self.version.model)
            with contextlib.suppress(OSError):  # the folder cannot be read just now
                if await asyncio.to_thread(self.load_newest):
                    retired.update(filter(None, [previous()]))
                    is_due = True

    def admit(self, count: int) -> None:
        """Refuse a request of so many texts, unless the queue has room for it."""
        if count > self._max_queue:
            raise Refused(413, f"the request has {count:,} texts", f"send at most {self._max_queue:,} at a time")
        if self._waiting + count > self._max_queue:
            raise Refused(429, "too many texts are waiting", "try again soon")

    async def rows(self, version: Version, call: Call, may_refuse: bool = True) -> list[Row]:
        """Those of a call of `version`, before the call's `finish`. A long text is translated piece by piece."""
        texts = call.columns["text"]
        if may_refuse:
            self.admit(len(texts))
        self._signatures.add(call.signature)
        self._waiting += len(texts)
        try:
            await version.warm_up(call.signature)
            if max(map(len, texts), default=0) > LONGEST_WHOLE:
                cut = await asyncio.to_thread(version.cutter.in_pieces, call._replace(finish=list))
                rows = await self._batcher.call(cut.model, cut.signature, cut.columns)
                try:
                    return await asyncio.to_thread(cut.finish, rows)
                except CutInASentence:
                    _log.warning(
                        f"{self.name} ends sentences by other rules, so a long text is translated again, whole."
                    )
            return await self._batcher.call(call.model, call.signature, call.columns)
        finally:
            self._waiting -= len(texts)
