"""The errors that users are meant to see."""

import contextlib
import errno
import os
from collections.abc import Iterator

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


class UserError(ValueError):
    """Input that cannot be used. As a string it is one line: the cause, a semicolon, and the remedy.

    Attributes:
        cause: What is wrong, with the file and the line where there is one.
        remedy: What to do about it. It may be empty if the cause already says that.
    """

    def __init__(self, cause: str = "", remedy: str = "") -> None:
        super().__init__(f"{cause}; {remedy}" if remedy else cause)
        self.cause, self.remedy = cause, remedy


def cause_of(error: UserError | OSError) -> str:
    """What went wrong, for a caller that has a remedy of its own to offer."""
    if isinstance(error, UserError):
        return error.cause
    return f"{error.filename}: {error.strerror}" if error.filename else str(error)


@contextlib.contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """For imports of packages that only the optional part `extra` of the installation brings."""
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = f'in the folder of nmt_tf, run pip install ".[{extra}]"'
        raise UserError(f"{purpose} needs the package {error.name}", remedy) from None


@contextlib.contextmanager
def writing_to(folder: os.PathLike[str]) -> Iterator[None]:
    """Turn any library's error about a full disk into an `OSError` that names `folder`.

    TensorFlow and h5py have errors of their own for it, and TensorFlow's is the one that it uses for a lack of memory.
    """
    try:
        yield
    except Exception as error:
        if code := disk_full_code(error):
            raise OSError(code, os.strerror(code), os.fspath(folder)) from error
        raise


def disk_full_code(error: BaseException | None) -> int | None:
    """One of `DISK_FULL`, if that caused `error` or an error that led to it."""
    while error:
        if code := next((code for code in DISK_FULL if os.strerror(code) in str(error)), None):
            return code
        error = error.__cause__ or error.__context__
    return None
