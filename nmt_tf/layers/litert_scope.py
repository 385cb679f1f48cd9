"""A few layers compute the same thing in another way while they are traced for LiteRT."""

import contextlib
import contextvars
from collections.abc import Iterator

_is_open = contextvars.ContextVar("litert_scope", default=False)


@contextlib.contextmanager
def tracing_for_litert() -> Iterator[None]:
    before = _is_open.set(True)
    try:
        yield
    finally:
        _is_open.reset(before)


def is_for_litert() -> bool:
    return _is_open.get()
