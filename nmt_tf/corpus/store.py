"""Folders of shards that are costly to make, each named by a checksum of all that it was made from."""

import contextlib
import dataclasses
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from nmt_tf.errors import UserError, writing_to
from nmt_tf.files import atomic

_Content = TypeVar("_Content")
_NAME = re.compile(r"[a-z]+-[0-9a-f]{32}")


@dataclasses.dataclass(frozen=True)
class Store:
    folder: Path | None = None
    may_write: bool = False

    def fetch(
        self, kind: str, key: str, load: Callable[[Path], _Content], make: Callable[[Path], None]
    ) -> tuple[_Content, object]:
        """What `load` reads from the folder for `key`, which `make` fills if it is missing or damaged.

        Where the store may not be written, that folder is temporary, and lasts as long as the second result is kept.
        """
        name = f"{kind}-{key[:32]}"
        if self.folder and (self.folder / name).is_dir():
            with contextlib.suppress(UserError, OSError):
                return load(self.folder / name), None
        temporary = None if self.folder and self.may_write else _Temporary()
        parent = temporary.path if temporary else self.folder
        assert parent
        parent.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(parent / name, ignore_errors=True)
        with writing_to(parent), atomic(parent / name) as scratch:
            scratch.mkdir()
            make(scratch)
        return load(parent / name), temporary

    def contents(self) -> set[Path]:
        return {path for path in self.folder.glob("*") if _NAME.fullmatch(path.name)} if self.folder else set()

    def foreign_contents(self) -> list[Path]:
        """What is in the way of the store, and was not written by it."""
        if not (self.folder and os.path.lexists(self.folder)):
            return []
        if not self.folder.is_dir():
            return [self.folder]
        return sorted(set(self.folder.glob("[!.]*")) - self.contents())

    def keep_only(self, folders: Iterable[Path]) -> None:
        for path in self.contents() - set(folders):
            shutil.rmtree(path)
        if self.folder:
            with contextlib.suppress(OSError):  # unless it is empty
                self.folder.rmdir()


class _Temporary:
    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="nmt_tf-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
