"""How an option is declared and checked."""

import dataclasses
import difflib
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, Self

from nmt_tf.errors import UserError
from nmt_tf.files import user_path

_INT32_MAX = 2**31 - 1


@dataclasses.dataclass(frozen=True)
class Rules:
    help: str
    choices: tuple[str, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    above: float | None = None
    fixed: bool = False  # cannot change once a run has started

    def broken_by(self, value: Any) -> str | None:
        """What `value` should be, if it breaks a rule."""
        if self.choices and value not in self.choices:
            return "one of " + ", ".join(self.choices)
        if isinstance(value, float) and not math.isfinite(value):
            return "a finite number"
        if self.minimum is not None and value < self.minimum:
            return f"at least {self.minimum}"
        if self.above is not None and value <= self.above:
            return f"above {self.above}"
        if self.maximum is not None and value > self.maximum:
            return f"at most {self.maximum}"
        return None


def option(default: Any, help: str, **rules: Any) -> Any:
    """A dataclass field that is also a flag. Its type is that of `default`."""
    if type(default) is int:
        rules.setdefault("maximum", _INT32_MAX)
    return dataclasses.field(default=default, metadata={"rules": Rules(help, **rules)})


@dataclasses.dataclass(frozen=True)
class Options:
    """A group of options, checked on construction."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, kind = getattr(self, field.name), type(field.default)
            if type(value) is not kind and not (kind is float and isinstance(value, int | float)):
                raise UserError(f"--{field.name}={value!r} must be of type {kind.__name__}", "give another value")
            if wanted := field.metadata["rules"].broken_by(value):
                raise UserError(f"--{field.name}={value} must be {wanted}", "give another value")

    @classmethod
    def rules(cls) -> dict[str, Rules]:
        return {field.name: field.metadata["rules"] for field in dataclasses.fields(cls)}

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """The entries of `values` that are options of this group."""
        return {name: values[name] for name in cls.rules() if name in values}

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        return cls(**cls.among(values))

    def require(self, *names: str) -> None:
        for name in names:
            if not getattr(self, name):
                raise UserError(f"--{name} is required", "see --help")


def refuse_without(given: Mapping[str, Any], needed: str, *names: str) -> None:
    for name in names:
        if name in given and not given.get(needed):
            raise UserError(f"--{name} has no effect without --{needed}", "give both, or neither")


def keyword_options(keywords: Mapping[str, Any], groups: Iterable[type[Options]]) -> dict[str, Any]:
    """A Python caller's keyword arguments as the flags of `groups` would give them.

    A path becomes a string, a list becomes names separated by commas, and None counts as not given.
    """
    known = [name for group in groups for name in group.rules()]
    for name in sorted(keywords.keys() - set(known)):
        close = difflib.get_close_matches(name, known, 1)
        raise UserError(f"there is no option {name}", f"did you mean {close[0]}?" if close else "remove it")
    return {name: _as_flag_value(value) for name, value in keywords.items() if value is not None}


def _as_flag_value(value: Any) -> Any:
    if isinstance(value, list | tuple):
        # A name may hold a comma, and joined names can then be split again only if they are absolute.
        return ",".join(str(user_path(item).absolute() if isinstance(item, os.PathLike) else item) for item in value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value
