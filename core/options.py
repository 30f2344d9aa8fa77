"""How an option is declared. Panel fields, command flags, recipe keys and the reference page all come from this."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, Self, TypeVar

from .errors import InputError

T = TypeVar("T")

AUTO = 0
"""The one spelling of "choose it for me", in Python, the panel, flags and recipes."""


@dataclass(frozen=True)
class Spec:
    """One option. Its type is that of its default: bool, int, float, str or a tuple of three floats."""

    default: Any
    help: str
    label: str = ""
    """The panel's wording, where the option's name in title case will not do."""
    choices: Mapping[str, str] | None = None
    """The allowed values of a string, each with what it does."""
    low: float | None = None
    high: float | None = None
    auto: bool = False
    """Whether `AUTO` is allowed. The result then reports the chosen value in a field of the same name."""
    unit: Literal["length", "factor", "degrees"] | None = None
    names: Literal["vertex_group", "attribute", "object", "file", "folder"] | None = None
    """What a string refers to, so that the panel can offer a picker."""
    advanced: bool = False
    """Whether the panel folds it away."""
    when: Mapping[str, tuple[Any, ...]] | None = None
    """The values of other options under which this one has any effect."""

    def check(self, name: str, value: Any) -> Any:
        """`value` as the plain type of the default, or an `InputError` that says what is wrong with it."""
        if isinstance(self.default, tuple):
            if isinstance(value, str) or not hasattr(value, "__len__") or len(value) != len(self.default):
                raise InputError(f"{name} must be {len(self.default)} numbers, not {value!r}")
            return tuple(self._check_number(name, item, float) for item in value)
        if isinstance(self.default, bool):
            if isinstance(value, str) or value not in (True, False):
                raise InputError(f"{name} must be true or false, not {value!r}")
            return bool(value)
        if isinstance(self.default, str):
            if not isinstance(value, str):
                raise InputError(f"{name} must be text, not {value!r}")
            if self.choices and value not in self.choices:
                raise InputError(f"{name} must be one of {', '.join(self.choices)}, not {value!r}")
            return value
        return self._check_number(name, value, type(self.default))

    def _check_number(self, name: str, value: Any, kind: type) -> Any:
        hint = f" ({AUTO} is automatic)" if self.auto else ""
        if isinstance(value, bool) or not isinstance(value, Integral if kind is int else Real):
            raise InputError(f"{name} must be a {'whole ' if kind is int else ''}number{hint}, not {value!r}")
        number = kind(value)
        if not math.isfinite(number):
            raise InputError(f"{name} must be finite, not {number}")
        if self.auto and number == AUTO:
            return number
        if self.low is not None and number < self.low:
            raise InputError(f"{name} must be at least {self.low:g}{hint}, not {number:g}")
        if self.high is not None and number > self.high:
            raise InputError(f"{name} must be at most {self.high:g}, not {number:g}")
        return number


def option(default: T, help: str, **details: Any) -> T:
    """Declare a field of an `Options` dataclass. `details` are the fields of `Spec`."""
    return field(default=default, metadata={"spec": Spec(default, help, **details)})


@dataclass(frozen=True)
class Options:
    """Base of every set of options. Instances are checked and hashable, so they serve as cache keys."""

    def __post_init__(self) -> None:
        for name, spec in self.specs().items():
            object.__setattr__(self, name, spec.check(name, getattr(self, name)))

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        return {item.name: item.metadata["spec"] for item in fields(cls)}

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """The options in a caller's keywords, all of which must be known."""
        known = cls.specs()
        if unknown := [name for name in values if name not in known]:
            raise InputError(f"unknown option {unknown[0]!r}; the options are {', '.join(known)}")
        return cls(**values)

    @classmethod
    def among(cls, source: object) -> Self:
        """These options, picked from the attributes of a wider set of options or of an operator."""
        return cls(**{name: getattr(source, name) for name in cls.specs()})
