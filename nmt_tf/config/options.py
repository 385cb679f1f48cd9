"""How an option is declared and checked."""

import dataclasses
import difflib
import math
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from nmt_tf.config.lists import as_flag, split_at_commas, split_paths
from nmt_tf.errors import UserError

_INT32_MAX = 2**31 - 1


@dataclasses.dataclass(frozen=True)
class Rules:
    help: str
    choices: tuple[str, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    above: float | None = None
    fixed: bool = False  # cannot change once a run has started
    split: Callable[[str], tuple[str, ...]] | None = None  # of an option that is a list: how its flag is split
    item_type: type = str  # of that list
    joint: str = ""  # what joins two values that are both meant. Such a flag warns when it is repeated.

    def parse(self, name: str, value: object) -> object:
        """A flag's, a keyword's or a stored value as the option holds it: a path as a string, and a list as a tuple."""
        if self.split is None:
            return os.fspath(value) if isinstance(value, os.PathLike) else value
        if isinstance(value, str):
            value = self.split(value)
        elif isinstance(value, os.PathLike):
            value = [value]
        if not isinstance(value, list | tuple):
            raise UserError(f"--{name}={value!r} must be of type list or str", "give another value")
        items = [os.fspath(item) if isinstance(item, os.PathLike) else str(item) for item in value]
        try:
            return tuple(self.item_type(item) for item in items)
        except ValueError:
            raise UserError(f"--{name}={as_flag(items)} must be numbers", "separate them by commas") from None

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


def several(help: str, default: tuple[object, ...] = (), **rules: Any) -> Any:
    """An option that is a list, and is held as a tuple. Its flag has commas between the items."""
    rules.setdefault("split", split_at_commas)
    return option(default, help, **rules)


def paths(help: str) -> Any:
    """An option that is a list of files, folders or globs."""
    return several(help, split=split_paths, joint=",")


@dataclasses.dataclass(frozen=True)
class Options:
    """A group of options, checked on construction."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, kind = field.metadata["rules"].parse(field.name, getattr(self, field.name)), type(field.default)
            object.__setattr__(self, field.name, value)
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

    def as_flags(self) -> dict[str, object]:
        return {name: flag_value(value) for name, value in vars(self).items()}

    def require(self, *names: str) -> None:
        for name in names:
            if not getattr(self, name):
                raise UserError(f"--{name} is required", "see --help")


def refuse_without(given: Mapping[str, Any], needed: str, *names: str) -> None:
    for name in names:
        if name in given and not given.get(needed):
            raise UserError(f"--{name} has no effect without --{needed}", "give both, or neither")


def rules_of(groups: Iterable[type[Options]]) -> dict[str, Rules]:
    return {name: rules for group in groups for name, rules in group.rules().items()}


def parsed(values: Mapping[str, Any], groups: Iterable[type[Options]]) -> dict[str, Any]:
    """`values`, with each option of `groups` as that group holds it."""
    known = rules_of(groups)
    return {name: known[name].parse(name, value) if name in known else value for name, value in values.items()}


def keyword_options(keywords: Mapping[str, Any], groups: Iterable[type[Options]]) -> dict[str, Any]:
    """A Python caller's keyword arguments as options of `groups`. None counts as not given."""
    known = rules_of(groups)
    for name in sorted(keywords.keys() - known.keys()):
        close = difflib.get_close_matches(name, known, 1)
        raise UserError(f"there is no option {name}", f"did you mean {close[0]}?" if close else "remove it")
    return {name: known[name].parse(name, value) for name, value in keywords.items() if value is not None}


def stored_options(stored: Mapping[str, Any], groups: Iterable[type[Options]]) -> dict[str, Any]:
    """What a file holds of the options of `groups`. An option that only an earlier release had is left out."""
    known = rules_of(groups)
    return {name: known[name].parse(name, value) for name, value in stored.items() if name in known}


def flag_value(value: object) -> object:
    """An option's value as its flag writes it."""
    return as_flag(value) if isinstance(value, tuple) else value
