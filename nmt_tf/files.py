"""Files that appear whole or not at all."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt_tf.errors import UserError

FilePath = str | os.PathLike[str]

_UNFINISHED = ".unfinished-"
_LOCK = "-lock"
_OPEN_LOCK = os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK


def user_path(name: FilePath) -> Path:
    """With ~ expanded, which a shell does not do after --flag=."""
    return Path(os.path.expanduser(name))  # noqa: PTH111  (pathlib's raises on an unknown user)


def new_folder(name: str, flag: str) -> Path:
    """A place for `atomic` to put a folder, where it replaces nothing."""
    folder = user_path(name).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{name} is not an empty folder", f"give {flag} a new one")
    return folder


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden name to write a file or folder to; it becomes `path` if the block succeeds.

    What killed writers left in the same folder is cleared first.
    """
    _remove_abandoned(path.parent)
    with _claimed_name(path.parent) as name:
        scratch = path.with_name(f"{name}{path.suffix}")
        try:
            yield scratch
            _flush_to_disk(scratch)
            scratch.replace(path)
        finally:
            _remove(scratch)


@contextlib.contextmanager
def _claimed_name(folder: Path) -> Iterator[str]:
    """A lock file beside the scratch file shows that its writer lives. The system frees the lock at any exit."""
    while True:
        name = f"{_UNFINISHED}{uuid.uuid4().hex[:12]}"
        with (lock_file := folder / f"{name}{_LOCK}").open("x") as lock:
            try:
                with contextlib.suppress(OSError):  # a file system without locks, where nothing is cleared either
                    fcntl.flock(lock, fcntl.LOCK_EX)
                if lock_file.exists():  # or another process took it for abandoned, just before it was locked
                    yield name
                    return
            finally:
                lock_file.unlink(missing_ok=True)


def _remove_abandoned(folder: Path) -> None:
    found = (re.match(rf"{re.escape(_UNFINISHED)}[0-9a-f]{{12}}", path.name) for path in folder.glob(f"{_UNFINISHED}*"))
    for name in {match[0] for match in found if match}:
        lock_file = folder / f"{name}{_LOCK}"
        # It stays if its writer lives, or if it is another user's.
        with contextlib.suppress(OSError), os.fdopen(os.open(lock_file, _OPEN_LOCK, 0o666), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for path in sorted(folder.glob(f"{name}*"), key=lock_file.__eq__):
                _remove(path)


def _flush_to_disk(path: Path) -> None:
    """Without this, a power cut can keep the rename that follows and lose the contents."""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb") as stream:
            os.fsync(stream.fileno())


def remove_unfinished(folder: Path) -> None:
    """Clear what killed writers left in `folder`. No other process may be writing there."""
    for path in folder.glob(f"{_UNFINISHED}{'[0-9a-f]' * 12}*"):
        _remove(path)


def write_json(path: Path, content: dict[str, Any]) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error})", "restore it from a copy") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} does not hold a JSON object", "restore it from a copy")
    return content


def check_format(path: Path, content: dict[str, Any], newest: int) -> None:
    version = content.get("format_version")
    if not isinstance(version, int):
        raise UserError(f"{path} was not written by nmt_tf", "give another folder")
    if version > newest:
        raise UserError(f"{path} has format {version}, and this nmt_tf reads up to {newest}", "upgrade nmt_tf")


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()
