"""Files that appear whole or not at all."""

import contextlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt_tf.errors import UserError

FilePath = str | os.PathLike[str]

_UNFINISHED = ".unfinished-"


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
    """Yield a hidden name to write a file or folder to; it becomes `path` if the block succeeds."""
    scratch = path.with_name(f"{_UNFINISHED}{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield scratch
        _flush_to_disk(scratch)
        scratch.replace(path)
    finally:
        _remove(scratch)


def _flush_to_disk(path: Path) -> None:
    """Without this, a power cut can keep the rename that follows and lose the contents."""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb") as stream:
            os.fsync(stream.fileno())


def remove_unfinished(folder: Path) -> None:
    """Clear what killed writers left in `folder`. No other process may be writing there."""
    for path in folder.glob(f"{_UNFINISHED}*"):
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


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()
