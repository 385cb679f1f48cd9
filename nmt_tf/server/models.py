"""The models that a server holds. Each follows the newest export in its folder."""

import asyncio
import contextlib
import gc
import logging
import re
import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nmt_tf.config.data import Codes, directions_of
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.errors import UserError
from nmt_tf.export.warmup import COMPILING, warmup_value
from nmt_tf.files import user_path
from nmt_tf.formats.languages import is_same, matching
from nmt_tf.process import release_freed_memory, start_tensorflow
from nmt_tf.runs import exports
from nmt_tf.runs.folder import RunFolder
from nmt_tf.server.batching import Batcher, Columns
from nmt_tf.server.metrics import Metrics
from nmt_tf.server.refusals import Refused
from nmt_tf.translation.engine import Engine
from nmt_tf.translation.loaded_model import Outputs
from nmt_tf.translation.session_model import SessionModel

LONE_NAME = "nmt"
_NAME = r"[A-Za-z0-9][\w.-]*"
_POLL_SECONDS = 1.0
_KERNELS = 2048  # that oneDNN keeps. Requests have ever new shapes, so a larger cache would only grow.
_log = logging.getLogger(__name__)


class Version(NamedTuple):
    number: int
    engine: Engine  # which knows its languages, and is never asked to load it
    model: SessionModel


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

    def __init__(self, name: str, folder: Path, max_queue: int, metrics: Metrics) -> None:
        self.name, self._folder, self._max_queue, self._metrics = name, folder, max_queue, metrics
        self._batcher = Batcher(metrics.batch_rows.labels(name).observe)
        metrics.waiting.labels(name).set_function(lambda: self._batcher.waiting)
        self._tried: object = None
        self._signatures: set[str] = set()  # that have been asked for, and that a new version warms up
        Engine({"model": str(folder)})  # which refuses a folder that is no export of ours, before TensorFlow loads

    @property
    def languages(self) -> tuple[Codes, Codes]:
        return self.version.engine.stated

    def load_newest(self) -> bool:
        """Unless it has been tried already. It is warmed up before it takes a request."""
        export = self._folder if exports.is_export(self._folder) else exports.newest_export(self._folder)
        if not export or (state := _state_of(export)) == self._tried:
            return False
        self._tried = state
        engine = Engine({"model": str(export)})
        start_tensorflow(kernels=_KERNELS)
        model = SessionModel(export)
        usual = engine.request().signature if engine.task == TRANSLATION else "serving_default"
        for signature in {usual, COMPILING, *self._signatures.copy()} & model.input_types.keys():
            inputs = model.input_types[signature].items()
            model.call(signature, **{name: [warmup_value(name, kind is str)] for name, kind in inputs})
        self.version = Version(int(export.name) if export.name.isdecimal() else 1, engine, model)
        self._metrics.version.labels(self.name).set(self.version.number)
        _log.info(f"Serving {export} as {self.name}.")
        return True

    async def run(self) -> None:
        await asyncio.gather(self._batcher.run(), self._follow_folder())

    async def _follow_folder(self) -> None:
        retired: weakref.WeakSet[SessionModel] = weakref.WeakSet()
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

    async def call(self, version: Version, signature: str, columns: Columns, may_refuse: bool = True) -> list[Outputs]:
        count = len(columns["text"])
        if may_refuse and count > self._max_queue:
            raise Refused(413, f"the request has {count:,} texts", f"send at most {self._max_queue:,} at a time")
        if may_refuse and self._batcher.waiting + count > self._max_queue:
            raise Refused(429, "too many texts are waiting", "try again soon")
        self._signatures.add(signature)
        return await self._batcher.call(version.model, signature, columns)


class Direction(NamedTuple):
    """A served model, for one of its pairs of languages."""

    served: ServedModel
    languages: tuple[str, str]

    async def translate(self, texts: Sequence[str], mode: str = "") -> list[Outputs]:
        """For an API that cannot refuse one text alone. `mode` is a signature's name, or "" for the export's search."""
        version = self.served.version
        engine = self._engine_of(version)
        rows = await self.served.call(version, engine.request(mode).signature, {"text": engine.addressed(texts)})
        for number, row in enumerate(rows, 1):
            if row["error"]:
                raise Refused(400, f"text {number}: {row['error']}")
        return rows

    def engine(self) -> Engine:
        """For another thread, whose calls then join the batches."""
        version = self.served.version
        return self._engine_of(version).calling(_FromThread(self.served, version, asyncio.get_running_loop()))

    def _engine_of(self, version: Version) -> Engine:
        sides = zip(self.languages, version.engine.stated, strict=True)
        return version.engine.into(*(own if len(stated) > 1 else "" for own, stated in sides))


class _FromThread(NamedTuple):
    served: ServedModel
    version: Version
    loop: asyncio.AbstractEventLoop

    def call(self, signature: str, **columns: Sequence[Any]) -> list[Outputs]:
        rows = self.served.call(self.version, signature, columns, may_refuse=False)
        return asyncio.run_coroutine_threadsafe(rows, self.loop).result()


def _state_of(export: Path) -> object:
    """This changes while an export is being copied into place, so one that failed to load is tried again."""
    with contextlib.suppress(OSError):
        return export.resolve(), sorted((file.name, file.stat().st_size) for file in export.rglob("*"))
    return object()


def translators(models: Iterable[ServedModel]) -> list[Direction]:
    return [
        Direction(model, languages)
        for model in models
        if model.version.engine.task == TRANSLATION
        for languages in directions_of(*model.languages)
    ]


def is_weblates_probe(models: Iterable[ServedModel], source: str, target: str, texts: Sequence[str]) -> bool:
    """Weblate saves a service's settings only if it can have "test" translated from English into German.

    Where no model has that pair, the word is sent back as it is.
    """
    is_offered = any(all(map(is_same, model.languages, ("en", "de"))) for model in translators(models))
    return (source.lower(), target.lower(), list(texts)) == ("en", "de", ["test"]) and not is_offered


def model_for(models: Iterable[ServedModel], source: str, target: str) -> Direction:
    """The first that fits, those of the very regions before others. An empty `source` is the only one that there is."""
    every, wanted = translators(models), (source, target)

    def fit(model: Direction) -> list[int]:
        sides = zip(model.languages, wanted, strict=True)
        return [
            1 if not (own and other) else is_same(own, other) * (2 + bool(matching(other, [own])))
            for own, other in sides
        ]

    fitting = sorted((model for model in every if all(fit(model))), key=lambda model: -sum(fit(model)))
    if not fitting:
        offered = ", ".join(dict.fromkeys(" into ".join(model.languages) for model in every))
        raise Refused(400, "no model translates between those languages", f"this server has {offered or 'none'}")
    if not source and not all(is_same(model.languages[0], fitting[0].languages[0]) for model in fitting[1:]):
        raise Refused(400, "several languages can be translated into that one, and none is detected", "name the source")
    return fitting[0]
