"""One loaded version of a served model, and finding the newest in a folder that can be loaded."""

import asyncio
import concurrent.futures
import contextlib
import gc
import hashlib
import json
import logging
from collections.abc import Iterable
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.export.warmup import warmup_value
from nmt_tf.process import release_freed_memory, start_tensorflow
from nmt_tf.runs import exports
from nmt_tf.translation.cutting import Cutter
from nmt_tf.translation.export_model import ExportModel, cannot_be_loaded

KERNELS = 2048  # that oneDNN keeps. Requests have ever new shapes, so a larger cache would only grow.
_DECISIVE = "weights_sha256", "members", "search", "shortlist", "memory_sha256"  # of an export's description
_log = logging.getLogger(__name__)


class Version:
    def __init__(self, export: Path, signatures: Iterable[str], engine: str) -> None:
        """Loads the export, and warms up its usual signature and `signatures`."""
        self.export, self.number = export, int(export.name) if export.name.isdecimal() else 1
        self.model = model = ExportModel(export, {}, engine)
        start_tensorflow(kernels=KERNELS)
        model.load(optimised=True)
        self._warm = {model.usual_signature, exports.COMPILING, *signatures} & model.signatures.keys()
        self._warming: dict[str, asyncio.Future[None]] = {}
        self._thread = concurrent.futures.ThreadPoolExecutor(1)
        for signature in self._warm:
            self._warm_up(signature)
        self.cutter = Cutter.of_export(model)
        decisive = [model.description.get(name) for name in _DECISIVE], model.hidden_terms, model.engine
        self.checksum = hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()

    async def warm_up(self, signature: str) -> None:
        """A signature's first call takes seconds. It has a thread of its own, so that other requests go on."""
        if signature in self._warm or signature not in self.model.signatures:
            return
        if signature not in self._warming:
            self._warming[signature] = asyncio.wrap_future(self._thread.submit(self._try_warm_up, signature))
        await asyncio.shield(self._warming[signature])
        self._warm.add(signature)

    def _try_warm_up(self, signature: str) -> None:
        with contextlib.suppress(Exception):  # the request's own call will tell what is wrong
            self._warm_up(signature)

    def _warm_up(self, signature: str) -> None:
        inputs = self.model.signatures[signature].input_types.items()
        self.model.call(signature, {name: [warmup_value(name, kind is str)] for name, kind in inputs})


class Versions:
    """Those in a folder of numbered exports, or the one that the folder is."""

    def __init__(self, folder: Path, engine: str = "auto") -> None:
        """A folder without any export of ours is refused now, before TensorFlow loads."""
        self._folder, self._engine = folder, engine
        self._states: dict[Path, object] = {}  # of the version in use, and of newer ones that could not be loaded
        errors = []
        for export in self._newest_first():
            try:
                ExportModel(export, {}, engine)
                return
            except UserError as error:
                errors.append(error)
        raise errors[0] if errors else UserError(f"{folder} holds no export", "write one with nmt_tf.export")

    def better_than(self, current: Version | None, signatures: Iterable[str] = ()) -> Version | None:
        """The newest that can be loaded, unless that is `current`. One that failed is tried again when it changes.

        Without a `current` version, it is an error if none can be loaded.
        """
        found, failures = None, list[tuple[Path, UserError]]()
        for export in self._newest_first():
            if (state := _state_of(export)) != self._states.get(export):
                self._states[export] = state
                try:
                    found = Version(export, signatures, self._engine)
                    break
                except Exception as error:  # whatever is wrong with it, an older version may work
                    failures.append((export, _without_frames(export, error)))
            if current and export == current.export:
                break
        if not (serving := found or current):
            raise failures[0][1] if failures else UserError(f"{self._folder} holds no export", "write one")
        for export, failure in failures:
            _log.warning(f"Version {export.name} is passed over, and {serving.number} is served: {failure}")
        if failures:  # what was half loaded
            gc.collect()
            release_freed_memory()
        if found and current and current.export != found.export:
            self._states.pop(current.export, None)  # so that it is loaded again if the newer one is moved away
        return found

    def _newest_first(self) -> list[Path]:
        return [self._folder] if exports.is_export(self._folder) else exports.newest_first(self._folder)


def _without_frames(export: Path, error: Exception) -> UserError:
    """Its traceback would hold the model."""
    if isinstance(error, UserError):
        return UserError(error.cause, error.remedy)
    return cannot_be_loaded(export, str(error))


def _state_of(export: Path) -> object:
    """This changes while an export is being copied into place, and when a file is mended, even to the same size."""
    with contextlib.suppress(OSError):
        files = ((file.name, file.stat()) for file in export.rglob("*"))
        return export.resolve(), sorted((name, state.st_size, state.st_ctime_ns) for name, state in files)
    return object()
