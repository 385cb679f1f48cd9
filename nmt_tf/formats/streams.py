"""Lines that are read as they arrive, and output that appears only when it is whole."""

import contextlib
import gzip
import io
import logging
import os
import queue
import shutil
import stat
import sys
import threading
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import BinaryIO

from nmt_tf.errors import UserError
from nmt_tf.files import atomic, user_path
from nmt_tf.formats.lines import decode_lines, stream_lines

_log = logging.getLogger(__name__)


def input_lines(name: str) -> Iterator[str]:
    """Of a file, or of standard input if `name` is empty or "-"."""
    if name in ("", "-"):
        # Not sys.stdin itself: Python aborts at exit if another thread is still blocked on that.
        return decode_lines(os.fdopen(sys.stdin.fileno(), "rb", closefd=False), "standard input")
    path = user_path(name)
    if path.is_dir() or not path.exists():
        raise UserError(f"{path}: no such file", "check --input")
    return stream_lines(path)


def replaces_input(input_name: str, output_name: str) -> bool:
    """Whether the output is the input's own file, by whatever name or through standard input."""
    try:
        source = os.fstat(sys.stdin.fileno()) if input_name in ("", "-") else user_path(input_name).stat()
        return (
            output_name not in ("", "-")
            and stat.S_ISREG(source.st_mode)
            and os.path.samestat(source, user_path(output_name).stat())
        )
    except OSError:
        return False


def refuse_link_to_input(input_name: str, output_name: str) -> None:
    """To translate a file in place, both flags must name it alike."""
    source, output = (os.path.abspath(user_path(name)) for name in (input_name, output_name))  # noqa: PTH100  (folds ..)
    is_linked = not is_stream(output_name) and source != output and Path(output).resolve() != Path(output)
    if (
        is_linked
        and replaces_input(input_name, output_name)
        and (input_name not in ("", "-") or Path(output).is_symlink())
    ):
        raise UserError(
            f"{output_name} leads by a link to the input, whose text would be lost",
            "remove the link, or give another --output",
        )


def is_stream(name: str) -> bool:
    """Whether an output is standard output, a device or a pipe, which must not be replaced."""
    path = user_path(name)
    is_descriptor = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return name in ("", "-") or is_descriptor or (path.exists() and not path.is_file())


def require_writable(path: Path) -> None:
    """Renaming a new file over it would succeed all the same. So would any write of the superuser."""
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise UserError(f"{path}: is read-only", "make it writable, or give another --output")


def file_state(path: Path) -> tuple[int, int, int] | None:
    """What changes whenever the file is saved."""
    found = path.stat() if path.exists() else None
    return found and (found.st_ino, found.st_size, found.st_mtime_ns)


def ready_batches(lines: Iterator[str], size: int) -> Generator[list[str], None, None]:
    """Up to `size` lines at a time, without waiting for more than one: a person or a pipe gets its answer.

    Closing it ends the thread that reads ahead.
    """
    arrived: queue.Queue[str | Exception | None] = queue.Queue(2 * size)
    is_closed = threading.Event()

    def read() -> None:
        try:
            for line in lines:
                arrived.put(line)
                if is_closed.is_set():
                    return
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    def batches() -> Generator[list[str], None, None]:
        batch = []
        try:
            while isinstance(item := arrived.get(), str):
                batch.append(item)
                if len(batch) == size or arrived.empty():
                    yield batch
                    batch = []
        finally:
            is_closed.set()
            while not arrived.empty():  # the thread may be waiting for room
                arrived.get()
        if batch:
            yield batch
        if item is not None:
            raise item

    threading.Thread(target=read, daemon=True).start()
    return batches()


@contextlib.contextmanager
def output_stream(name: str) -> Iterator[BinaryIO | io.BufferedIOBase]:
    """A file that appears only when whole, or standard output if `name` is empty or "-"."""
    if name in ("", "-"):
        yield sys.stdout.buffer
        return
    path = user_path(name)
    if is_stream(name):
        with path.open("ab") as stream:
            yield stream
        return
    path = path.resolve()
    require_folder_for(name)
    require_writable(path)
    with atomic(path) as scratch, scratch.open("wb") as stream:
        if path.exists():
            shutil.copymode(path, scratch)
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile(path.name, "wb", fileobj=stream) as compressed:
                yield compressed
        else:
            yield stream


def require_folder_for(name: str) -> None:
    if not (folder := user_path(name).resolve().parent).is_dir():
        raise UserError(f"{folder}: no such folder", "create it or change --output")


def require_page_name(name: str) -> None:
    """So that a mistyped flag cannot replace a corpus or a model. An empty name means that no page is written."""
    if name and not name.lower().endswith((".html", ".htm")):
        raise UserError(f"--output={name} is not the name of a page", "give one that ends in .html")
    require_folder_for(name)


def write_text(name: str, text: str) -> None:
    with output_stream(name) as stream:
        stream.write(text.encode(errors="replace"))
    if name not in ("", "-"):
        _log.info("Wrote %s.", name)
