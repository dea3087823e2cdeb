from __future__ import annotations

import array
import builtins
import functools
import math
import numbers
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

Value = bool | int | float | str


class Choice(NamedTuple):
    """A configuration, and how to build and launch the kernel with it."""

    params: dict[str, Value]
    #: None if the spec says nothing of its launch.
    workgroup_size: tuple[int, ...] | None
    #: The workgroups along each axis. None if nothing is dispatched.
    groups: tuple[int, ...] | None
    #: "bundle", "nearby-problem", "similar-gpu" or "default".
    origin: str
    #: Why it is the default. None if it is not.
    reason: str | None
    #: The macros of OpenCL or CUDA, or the overrides of WGSL.
    defines: dict[str, Value]
    #: The `const` declarations of WGSL whose values must be replaced.
    consts: dict[str, Value]
    #: The spec's `build_options`.
    options: str

    def prelude(self) -> str:
        """The macros, as lines to put before an OpenCL or CUDA source."""
        return "".join(f"#define {k} {v}\n" for k, v in self.defines.items())


# The arithmetic of a spec. Integers have 64 bits. An operation that fails
# gives None, and so does any other that needs its result.

_Slot = Value | None
_Operation = Callable[[_Slot, _Slot], _Slot]


def _on_numbers(apply: Callable[[Any, Any], Any]) -> _Operation:
    def checked(a: _Slot, b: _Slot) -> _Slot:
        if a is None or b is None or isinstance(a, str) or isinstance(b, str):
            return None
        try:
            result = apply(a, b)
        except (ArithmeticError, TypeError, ValueError):
            return None
        if isinstance(result, int) and -(2**63) <= result < 2**63:
            return result
        if isinstance(result, float) and math.isfinite(result):
            return result
        return None

    return checked


def _comparison(apply: Callable[[Any, Any], bool]) -> _Operation:
    def checked(a: _Slot, b: _Slot) -> _Slot:
        try:
            return None if a is None or b is None else apply(a, b)
        except TypeError:
            return None

    return checked


def _bounded_power(base: Any, exponent: Any) -> Any:
    is_whole = isinstance(base, int) and isinstance(exponent, int)
    if is_whole and exponent > 64 and base not in (-1, 0, 1):
        return None
    return base**exponent


_add = _on_numbers(operator.add)
_sub = _on_numbers(operator.sub)
_mul = _on_numbers(operator.mul)
_div = _on_numbers(operator.truediv)
_floor_div = _on_numbers(operator.floordiv)
_ceil_div = _on_numbers(lambda a, b: -(-a // b))
_modulo = _on_numbers(operator.mod)
_power = _on_numbers(_bounded_power)
_bit_and = _on_numbers(operator.and_)
_bit_or = _on_numbers(operator.or_)
_bit_xor = _on_numbers(operator.xor)
_shift_left = _on_numbers(lambda a, b: a << b if b < 64 else a << 64)
_shift_right = _on_numbers(operator.rshift)
_eq = _comparison(operator.eq)
_ne = _comparison(operator.ne)
_lt = _comparison(operator.lt)
_le = _comparison(operator.le)
_gt = _comparison(operator.gt)
_ge = _comparison(operator.ge)


def _if_else(condition: _Slot, a: _Slot, b: _Slot) -> _Slot:
    if condition is None:
        return None
    return a if condition else b


def _both(a: _Slot, b: _Slot) -> _Slot:
    return _if_else(a, b, a)


def _either(a: _Slot, b: _Slot) -> _Slot:
    return _if_else(a, a, b)


def _is_false(a: _Slot) -> _Slot:
    return _if_else(a, False, True)


def _least(a: _Slot, b: _Slot) -> _Slot:
    return _if_else(_lt(b, a), b, a)


def _greatest(a: _Slot, b: _Slot) -> _Slot:
    return _if_else(_gt(b, a), b, a)


def _magnitude(a: _Slot) -> _Slot:
    return _if_else(_lt(a, 0), _mul(a, -1), _add(a, 0))


def _log2(a: _Slot) -> _Slot:
    return math.log2(a) if isinstance(a, (int, float)) and a > 0 else None


def _truncate(a: _Slot) -> _Slot:
    return _add(int(a), 0) if isinstance(a, (int, float)) else None


def _whole(a: _Slot) -> _Slot:
    integer = _truncate(a)
    return integer if integer == a else a


def _count(a: _Slot) -> _Slot:
    a = _whole(a)
    return a if isinstance(a, int) and 0 < a < 2**32 else None


def _require(so_far: _Slot, condition: _Slot) -> _Slot:
    """Like `and`, but either being false settles it."""
    return False if _is_false(condition) else _both(so_far, condition)


# The tables. A configuration has the values of the parameters, and then the
# axes of the workgroup if those are searched.

_Values = tuple[Value, ...]


class _Figure(NamedTuple):
    name: str
    kind: str
    #: Its one value, if the spec does not vary it.
    fixed: Value | None
    complaint: str


class _Winner(NamedTuple):
    problem: _Values
    configuration: _Values
    #: Why there is no configuration, if there is none.
    reason: str


class _Traveller(NamedTuple):
    configuration: _Values
    #: At each problem, in thousandths of a doubling of the best time.
    losses: tuple[int, ...]
    #: If there are any, its memory is known to fit only up to one of these.
    ceilings: tuple[_Values, ...]


class _Table(NamedTuple):
    problems: tuple[_Values, ...]
    travellers: tuple[_Traveller, ...]


class _Models(NamedTuple):
    names: tuple[str, ...]
    #: Words that a driver may add to one of the names.
    filler: str


class _Gpu(NamedTuple):
    name: str
    models: _Models
    architecture: str
    winners: tuple[_Winner, ...]
    tables: tuple[_Table, ...]
    #: What has failed at some problem.
    excluded: tuple[_Values, ...]


class _Architecture(NamedTuple):
    spellings: tuple[str, ...]
    models: _Models


class _Spec(NamedTuple):
    figures: tuple[_Figure, ...]
    params: tuple[str, ...]
    #: What the default may have in each place of a configuration.
    defaults: tuple[_Values, ...]
    is_judged_by_default: bool
    dispatches: bool
    defines: tuple[str, ...]
    consts: tuple[str, ...]
    options: str
    no_answer: str
    #: Takes a configuration and then the figures. Gives whether the spec
    #: allows it, whether the limits do, its size, groups, defines and consts.
    launch: Callable[[Sequence[_Slot]], list[_Slot]]
    gpus: tuple[_Gpu, ...]
    architectures: tuple[_Architecture, ...]


# The names of GPUs.


@functools.lru_cache(maxsize=1024)
def _words(name: str, with_brackets: bool) -> frozenset[str]:
    """Its runs of letters and of digits, less any version in brackets."""
    kept, depth = "", 0
    for piece in re.split(r"([ ,/()])", name.lower()):
        depth += (piece == "(") - (piece == ")" and depth > 0)
        if depth == 0 or (with_brackets and not re.match(r"\d+\.", piece)):
            kept += f" {piece}"
    return frozenset(re.findall(r"[0-9]+|[a-z\x80-\U0010ffff]+", kept))


def _is_called(name: str, known: str, filler: str, with_brackets: bool) -> bool:
    own, needed = _words(name, with_brackets), _words(known, True)
    return bool(needed) and needed <= own <= needed | _words(filler, True)


def _is_model(name: str, models: _Models) -> bool:
    return any(_is_called(name, n, models.filler, False) for n in models.names)


def _own_gpus(spec: _Spec, name: str) -> list[_Gpu]:
    software = "llvm aco mesa dri drm"
    same = [g for g in spec.gpus if _is_called(name, g.name, software, True)]
    return same + [g for g in spec.gpus if _is_model(name, g.models)]


def _similar_gpus(spec: _Spec, name: str, arch: str | None) -> list[_Gpu]:
    found = [gpu.architecture for gpu in _own_gpus(spec, name)]
    known = spec.architectures
    found += [a.spellings[0] for a in known if _is_model(name, a.models)]
    # AMD's OpenCL gives the architecture as the name, with features after it.
    spelled = (arch or name).lower().split(":")[0]
    found += [a.spellings[0] for a in known if spelled in a.spellings]
    first = next((each for each in found if each), None)
    return [gpu for gpu in spec.gpus if gpu.architecture == first]


# The rule for choosing.


def _figure(figure: _Figure, value: object) -> Value:
    kind = figure.kind
    if kind == "text" and isinstance(value, str):
        return value
    if kind == "boolean" and isinstance(value, bool):
        return value
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        if kind == "float" and math.isfinite(value):
            return float(value)
        least = 1 if kind == "count" else -(2**63)
        is_whole = kind in ("count", "integer")
        if is_whole and isinstance(value, numbers.Integral):
            integer = int(value)
            if least <= integer < 2**63:
                return integer
    raise ValueError(f"{figure.complaint}, and not {value!r}")


def _problem(spec: _Spec, asked: Mapping[str, object]) -> _Values:
    names = [figure.name for figure in spec.figures]
    for name in asked:
        if name not in names:
            raise ValueError(f"the problem has no `{name}`; it has: {names}")
    return tuple(_figure(f, asked.get(f.name, f.fixed)) for f in spec.figures)


def _is_covered(spec: _Spec, problem: _Values) -> bool:
    return all(f.fixed in (None, v) for f, v in zip(spec.figures, problem))


def _can_launch(spec: _Spec, configuration: _Values, problem: _Values) -> bool:
    return all(spec.launch(configuration + problem)[:2])


def _defaults(spec: _Spec, slots: list[_Slot]) -> Iterator[list[_Slot]]:
    """Fills `slots` with each default that the spec allows, in order."""
    tries = 0

    def fill(place: int) -> Iterator[list[_Slot]]:
        nonlocal tries
        if place == len(spec.defaults):
            if spec.launch(slots)[0]:
                yield slots
            return
        values, before = spec.defaults[place], slots[place]
        for value in values or (before,):
            tries += 1
            if tries > 100_000:
                return
            slots[place] = value
            if len(values) < 2 or spec.launch(slots)[0] is not False:
                yield from fill(place + 1)
        slots[place] = before

    return fill(0)


def _was_checked(spec: _Spec, configuration: _Values, problem: _Values) -> bool:
    """With no reference, a winner was checked only where the default runs."""
    if not spec.is_judged_by_default:
        return True
    pairs = zip(spec.defaults, configuration)
    slots: list[_Slot] = [None if values else own for values, own in pairs]
    return any(_defaults(spec, [*slots, *problem]))


def _scale(value: Value) -> float | None:
    if isinstance(value, (bool, str)):
        return None
    return math.log2(value) if value >= 1 else value - 1.0


def _weight(tuned: _Values, problem: _Values) -> float:
    """One over the fourth power of the distance, or 0 for other labels."""
    squared = 0.0
    for one, other in zip(tuned, problem):
        a, b = _scale(one), _scale(other)
        if a is not None and b is not None:
            squared += (a - b) * (a - b)
        elif one != other:
            return 0.0
    squared = builtins.max(squared, 1e-12)
    return 1.0 / (squared * squared)


def _is_below(problem: _Values, ceiling: _Values) -> bool:
    pairs = zip(problem, ceiling)
    return all(a == b if _scale(a) is None else _le(a, b) for a, b in pairs)


def _vote(
    spec: _Spec, table: _Table, problem: _Values, excluded: list[_Values]
) -> _Values | None:
    weights = [_weight(tuned, problem) for tuned in table.problems]
    if not any(weights):
        return None
    best, lowest = None, 0.0
    for configuration, losses, ceilings in table.travellers:
        total = 0.0
        for weight, loss in zip(weights, losses):
            total += weight * loss
        # As a 32-bit float, it is the same in every language.
        total = array.array("f", [total])[0]
        if (
            (best is None or total < lowest)
            and configuration not in excluded
            and (not ceilings or any(_is_below(problem, c) for c in ceilings))
            and _can_launch(spec, configuration, problem)
            and _was_checked(spec, configuration, problem)
        ):
            best, lowest = configuration, total
    return best


def _excluded(gpus: Iterable[_Gpu]) -> list[_Values]:
    return [each for gpu in gpus for each in gpu.excluded]


def _ask(
    spec: _Spec, gpus: list[_Gpu], problem: _Values
) -> tuple[_Values | None, str]:
    """A configuration and its origin, or else None and the reason."""
    winners = [w for gpu in gpus for w in gpu.winners if w.problem == problem]
    for winner in winners:
        if not winner.reason:
            return winner.configuration, "bundle"
    if winners:
        return None, winners[0].reason
    tables = [table for gpu in gpus for table in gpu.tables]
    if not tables or not _is_covered(spec, problem):
        return None, "untuned"
    for table in tables:
        best = _vote(spec, table, problem, _excluded(gpus))
        if best is not None:
            return best, "nearby-problem"
    return None, "nothing-travels"


def _default(spec: _Spec, problem: _Values) -> _Values | None:
    failed = _excluded(spec.gpus if _is_covered(spec, problem) else [])
    places = len(spec.defaults)
    for slots in _defaults(spec, [*[None] * places, *problem]):
        default = tuple(each for each in slots[:places] if each is not None)
        if default not in failed and _can_launch(spec, default, problem):
            return default
    return None


def _settings(names: Sequence[str], values: list[_Slot]) -> dict[str, Value]:
    settings: dict[str, Value] = {}
    for name, value in zip(names, values):
        if value is None:
            raise ValueError(f"`{name}` has no value at this problem")
        settings[name] = int(value) if isinstance(value, bool) else value
    return settings


def _choose(
    spec: _Spec, gpu: str, asked: Mapping[str, object] | None, arch: str | None
) -> Choice:
    problem = _problem(spec, asked or {})
    configuration, word = _ask(spec, _own_gpus(spec, gpu), problem)
    if word == "untuned":
        configuration, word = _ask(spec, _similar_gpus(spec, gpu, arch), problem)
        if configuration is not None:
            word = "similar-gpu"
        elif word != "nothing-travels":
            word = "untuned"
    origin, reason = word, None
    if configuration is None:
        configuration = _default(spec, problem)
        origin, reason = "default", word
    if configuration is None:
        figures = " ".join(f"{f.name}={v}" for f, v in zip(spec.figures, problem))
        raise ValueError(f"{spec.no_answer}: {figures}")

    launch = spec.launch(configuration + problem)
    counts = tuple(each for each in launch[2:8] if isinstance(each, int))
    has_size = spec.dispatches or counts[:3] != (1, 1, 1)
    return Choice(
        params=dict(zip(spec.params, configuration)),
        workgroup_size=counts[:3] if has_size else None,
        groups=counts[3:] if spec.dispatches else None,
        origin=origin,
        reason=reason,
        defines=_settings(spec.defines, launch[8:]),
        consts=_settings(spec.consts, launch[8 + len(spec.defines) :]),
        options=spec.options,
    )
