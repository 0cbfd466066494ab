"""The types of the language, and its values."""

from dataclasses import dataclass
from fractions import Fraction

Number = int | Fraction
# A string is an object or an enum value, None is `none`, and a frozenset is a set of objects.
Value = bool | int | Fraction | str | frozenset[str] | None
# One predicate, function or attribute with its arguments.
Place = tuple[str, tuple[Value, ...]]


@dataclass(frozen=True)
class Plain:
    """`bool`, `real`, PDDL's `number`, or the type of an expression that has an error."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Int:
    low: int | None = None
    high: int | None = None

    def __str__(self) -> str:
        return "int" if self.low is None else f"(int {self.low} {self.high})"


@dataclass(frozen=True)
class Enum:
    values: tuple[str, ...]

    def __str__(self) -> str:
        return f"(enum {' '.join(self.values)})"


@dataclass(frozen=True)
class Objects:
    """The objects of any of the named types. With no names, the type of `none`."""

    names: tuple[str, ...]

    def __str__(self) -> str:
        return f"(either {' '.join(self.names)})" if len(self.names) > 1 else "".join(self.names) or "none"


@dataclass(frozen=True)
class SetOf:
    members: Objects

    def __str__(self) -> str:
        return f"(set {self.members})"


Type = Plain | Int | Enum | Objects | SetOf

BOOL = Plain("bool")
REAL = Plain("real")
NUMBER = Plain("number")
UNKNOWN = Plain("unknown")
INT = Int()
OBJECT = Objects(("object",))
NONE = Objects(())


def is_numeric(type: Type) -> bool:
    return isinstance(type, Int) or type in (REAL, NUMBER)


def is_finite(type: Type) -> bool:
    return isinstance(type, Objects) or type not in (INT, REAL, NUMBER)


def default_value(type: Type) -> Value:
    """What a place holds if nothing sets it. For a number, None means that it is undefined."""
    if isinstance(type, Enum):
        return type.values[0]
    return False if type == BOOL else None


def in_range(value: Value, type: Type) -> bool:
    """Whether a value of the right kind is one that an `int` or an `enum` can hold."""
    if isinstance(type, Enum):
        return value in type.values
    if isinstance(type, Int):
        return isinstance(value, int) and (type.low is None or type.high is None or type.low <= value <= type.high)
    return True


def value_text(value: Value) -> str:
    """A value as the language writes it."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, frozenset):
        return "{" + ",".join(sorted(value)) + "}"
    if isinstance(value, Fraction):
        digits = next((n for n in range(1, 40) if 10**n % value.denominator == 0), None)
        if digits:
            whole, part = divmod(abs(value.numerator) * 10**digits // value.denominator, 10**digits)
            return f"{'-' if value < 0 else ''}{whole}.{part:0{digits}d}"
    return "none" if value is None else str(value)


def place_text(place: Place) -> str:
    return f"({' '.join([place[0], *map(value_text, place[1])])})"
