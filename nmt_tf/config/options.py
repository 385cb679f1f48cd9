"""How an option is declared and checked."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, Self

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
                raise UserError(f"--{field.name}={value!r} must be of type {kind.__name__}")
            if wanted := field.metadata["rules"].broken_by(value):
                raise UserError(f"--{field.name}={value} must be {wanted}")

    @classmethod
    def rules(cls) -> dict[str, Rules]:
        return {field.name: field.metadata["rules"] for field in dataclasses.fields(cls)}

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those of `values` that belong to this group."""
        return {name: values[name] for name in cls.rules() if name in values}

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        return cls(**cls.among(values))
