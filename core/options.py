"""How an option is declared. Panel fields, command flags, recipe keys and the reference page all come from this."""

import functools
import inspect
import math
import textwrap
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Literal, Self, TypeAlias, TypedDict, TypeVar, Unpack

from .errors import InputError

Value: TypeAlias = bool | int | float | str | tuple[float, ...]
"""What an option can hold."""
V = TypeVar("V", bound=Value)
T = TypeVar("T")

Unit: TypeAlias = Literal["length", "factor", "degrees"]
Named: TypeAlias = Literal["vertex_group", "attribute", "object", "file", "folder"]

AUTO = 0
"""The one spelling of "choose it for me", in Python, the panel, flags and recipes."""
_HELP_WIDTH = 100


@dataclass(frozen=True)
class Spec:
    """One option. Its type is that of its default: bool, int, float, str or a tuple of three floats."""

    default: Value
    help: str
    label: str = ""
    """The panel's wording, where the option's name in title case will not do."""
    choices: Mapping[str, str] | None = None
    """The allowed values of a string, each with what it does."""
    low: float | None = None
    high: float | None = None
    auto: bool = False
    """Whether `AUTO` is allowed. The result then reports the chosen value in a field of the same name."""
    unit: Unit | None = None
    names: Named | None = None
    """What a string refers to, so that the panel can offer a picker."""
    advanced: bool = False
    """Whether the panel folds it away."""
    when: Mapping[str, tuple[Value, ...]] | None = None
    """The values of other options under which this one has any effect."""

    def applies(self, settings: Mapping[str, object]) -> bool:
        """Whether the option has any effect, given the values of the others."""
        return all(settings[other] in values for other, values in (self.when or {}).items())

    def check(self, name: str, value: object) -> Value:
        """`value` as the plain type of the default, or an `InputError` that says what is wrong with it."""
        if isinstance(self.default, tuple):
            if isinstance(value, str) or not isinstance(value, Collection) or len(value) != len(self.default):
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
        return self._check_number(name, value, int if isinstance(self.default, int) else float)

    def _check_number(self, name: str, value: object, kind: type[int] | type[float]) -> float:
        hint = f" ({AUTO} is automatic)" if self.auto else ""
        is_whole_enough = kind is float or isinstance(value, Integral)
        if isinstance(value, bool) or not isinstance(value, Real) or not is_whole_enough:
            raise InputError(f"{name} must be a {'whole ' if kind is int else ''}number{hint}, not {value!r}")
        number = int(value) if isinstance(value, Integral) and kind is int else float(value)
        if not math.isfinite(number):
            raise InputError(f"{name} must be finite, not {number}")
        if self.auto and number == AUTO:
            return number
        if self.low is not None and number < self.low:
            raise InputError(f"{name} must be at least {self.low:g}{hint}, not {number:g}")
        if self.high is not None and number > self.high:
            raise InputError(f"{name} must be at most {self.high:g}, not {number:g}")
        return number


class _Details(TypedDict, total=False):
    label: str
    choices: Mapping[str, str] | None
    low: float
    high: float
    auto: bool
    unit: Unit
    names: Named
    advanced: bool
    when: Mapping[str, tuple[Value, ...]]


def option(default: V, help: str, **details: Unpack[_Details]) -> V:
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
    def of(cls, values: Mapping[str, object]) -> Self:
        """The options in a caller's keywords, all of which must be known."""
        known = cls.specs()
        if unknown := [name for name in values if name not in known]:
            raise InputError(f"unknown option {unknown[0]!r}; the options are {', '.join(known)}")
        return cls(**values)

    @classmethod
    def among(cls, source: object) -> Self:
        """These options, picked from the attributes of a wider set of options or of an operator."""
        return cls(**{name: getattr(source, name) for name in cls.specs()})


def expand_options(*positional: str) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Replace a function's last parameter, `settings: SomeOptions`, by a keyword for each of those options.

    The options named in `positional` may also be given by position. `scripts/write_stubs.py` shows the result to
    editors and type checkers.
    """

    def decorate(function: Callable[..., T]) -> Callable[..., T]:
        signature = inspect.signature(function)
        *own, settings = signature.parameters.values()
        declaration: type[Options] = settings.annotation
        own_names = {parameter.name for parameter in own}
        parameters = sorted([*own, *_as_parameters(declaration, positional)], key=lambda parameter: parameter.kind)
        expanded = signature.replace(parameters=parameters)

        @functools.wraps(function)
        def call(*arguments: object, **keywords: object) -> T:
            unknown = {name: keywords.pop(name) for name in list(keywords) if name not in expanded.parameters}
            given = expanded.bind(*arguments, **keywords).arguments
            inputs = {name: value for name, value in given.items() if name in own_names}
            options = {name: value for name, value in given.items() if name not in own_names}
            return function(**inputs, settings=declaration.of(options | unknown))

        vars(call)["__signature__"] = expanded
        call.__annotations__ = {item.name: item.annotation for item in parameters}
        call.__annotations__["return"] = signature.return_annotation
        call.__doc__ = f"{inspect.getdoc(function)}\n\n{_describe(declaration)}"
        return call

    return decorate


def _as_parameters(declaration: type[Options], positional: Collection[str]) -> list[inspect.Parameter]:
    return [
        inspect.Parameter(
            item.name,
            inspect.Parameter.POSITIONAL_OR_KEYWORD if item.name in positional else inspect.Parameter.KEYWORD_ONLY,
            default=item.default,
            annotation=item.type,
        )
        for item in fields(declaration)
    ]


def _describe(declaration: type[Options]) -> str:
    """The part of a docstring that lists the options."""
    lines = ["Options:"]
    for name, spec in declaration.specs().items():
        text = f"{name}: {spec.help}."
        if spec.auto:
            text += f" {AUTO} is automatic."
        if spec.choices:
            text += f" One of {', '.join(spec.choices)}."
        lines += textwrap.wrap(text, _HELP_WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8)
    return "\n".join(lines)
