"""Explicit vectors of 16 lanes, for hot loops that LLVM will not vectorize by itself.

Inside a kernel, `load` gives a vector of float32, float64 or int32.
`+ - * /`, `& | << >>` and comparisons
work lane by lane, and a plain number on either side is spread over the lanes. LLVM splits the
vectors to fit the processor, so the same code runs on AVX-512, AVX2 and NEON. An index counts
elements from the start of a C-ordered array of any shape. Python can call only `aligned`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from . import kernel

LANES = 16


def aligned(size: int, dtype: type, allocate: Callable[..., np.ndarray] = np.empty) -> np.ndarray:
    """A flat array of 32-bit lanes that starts on a cache line, so that no vector straddles two."""
    room = allocate(size + LANES, dtype)
    return room[-room.ctypes.data % 64 // 4 :][:size]


class _Vector(types.Type):
    def __init__(self, lane: Any) -> None:
        self.lane = lane
        super().__init__(name=f"{lane}x{LANES}")


_FLOATS, _INTS, _MASK = _Vector(types.float32), _Vector(types.int32), _Vector(types.boolean)
_DOUBLES = _Vector(types.float64)
_SUFFIX = {_FLOATS: f"v{LANES}f32", _DOUBLES: f"v{LANES}f64", _INTS: f"v{LANES}i32"}
_LLVM = {
    _DOUBLES: ir.VectorType(ir.DoubleType(), LANES),
    _FLOATS: ir.VectorType(ir.FloatType(), LANES),
    _INTS: ir.VectorType(ir.IntType(32), LANES),
    _MASK: ir.VectorType(ir.IntType(1), LANES),
}


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, _LLVM[vector])


def _common(*kinds: Any) -> _Vector:
    """The vector type that a mix of vectors and plain numbers works in."""
    vectors = [kind for kind in kinds if isinstance(kind, _Vector)]
    if vectors:
        return vectors[0]
    return _FLOATS if any(isinstance(kind, types.Float) for kind in kinds) else _INTS


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: _Vector) -> Any:
    if isinstance(kind, _Vector):
        return value
    empty = ir.Constant(_LLVM[vector], None)
    lane = context.cast(builder, value, kind, vector.lane)
    first = builder.insert_element(empty, lane, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(_LLVM[_INTS], None))


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code generation that calls `emit(builder, vector, *operands)` with numbers spread."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _common(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, vector, *(_spread(context, builder, *pair, vector) for pair in pairs))

    return generate


def _call(builder: Any, name: str, result: Any, *values: Any, **flags: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, values, **flags)


def _define(function: Any, emit: Callable[..., Any], result: _Vector | None = None) -> None:
    @type_callable(function)
    def type_it(context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            vectors = {kind for kind in (left, right) if isinstance(kind, _Vector)}
            return (result or vectors.pop()) if len(vectors) == 1 else None

        return typer

    for kinds in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
        lower_builtin(function, *kinds)(_lanewise(emit))


def _arithmetic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, vector: _Vector, a: Any, b: Any) -> Any:
        return getattr(builder, f"f{name}" if vector in (_FLOATS, _DOUBLES) else name)(a, b)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, vector: _Vector, a: Any, b: Any) -> Any:
        return (builder.icmp_signed if vector == _INTS else builder.fcmp_ordered)(symbol, a, b)

    return emit


_ARITHMETIC = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div"}
_BITWISE = {"and": "and_", "or": "or_", "xor": "xor", "lshift": "shl", "rshift": "ashr"}
for _name, _instruction in (_ARITHMETIC | _BITWISE).items():
    _define(getattr(operator, f"__{_name}__"), _arithmetic(_instruction))
    _define(getattr(operator, f"__i{_name}__"), _arithmetic(_instruction))
for _name, _symbol in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    _define(getattr(operator, _name), _comparison(_symbol), _MASK)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, count: int) -> Any:
    """Of `count` elements from `index` on. Under NUMBA_BOUNDSCHECK they must lie in the array."""
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        first = builder.sext(index, array.nitems.type)
        for place in first, builder.add(first, first.type(count - 1)):
            cgutils.do_boundscheck(context, builder, place, array.nitems)
    return builder.gep(array.data, [index])


def _vector_of(array: Any) -> _Vector:
    if array.layout != "C":
        raise TypeError("vectors need a C-ordered array")
    return {types.float32: _FLOATS, types.float64: _DOUBLES, types.int32: _INTS}[array.dtype]


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The 16 elements of an array from `index` on."""
    vector = _vector_of(array)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, values[0], values[1], LANES)
        return builder.load(builder.bitcast(address, _LLVM[vector].as_pointer()), align=4)

    return vector(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write 16 elements from `index` on."""
    vector = _vector_of(array)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, values[0], values[1], LANES)
        builder.store(values[2], builder.bitcast(address, _LLVM[vector].as_pointer()), align=4)

    return types.none(array, types.intp, vector), generate


@intrinsic
def gather(typing: Any, array: Any, indices: Any) -> Any:
    """The elements at 16 indices."""
    vector = _vector_of(array)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = ir.Constant(_LLVM[vector], None)
        for lane in map(ir.IntType(32), range(LANES)):
            index = builder.extract_element(values[1], lane)
            element = builder.load(_address(context, builder, array, values[0], index, 1))
            result = builder.insert_element(result, element, lane)
        return result

    return vector(array, _INTS), generate


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """A float (as float32) or an integer in every lane."""
    return _common(number)(number), _lanewise(lambda builder, vector, value: value)


@intrinsic
def lane_numbers(typing: Any) -> Any:
    """The integers 0 to 15."""
    return _INTS(), lambda *_: ir.Constant(_LLVM[_INTS], list(range(LANES)))


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, in one instruction where the processor has it."""

    def emit(builder: Any, vector: _Vector, *values: Any) -> Any:
        return _call(builder, f"fmuladd.{_SUFFIX[vector]}", _LLVM[vector], *values)

    return _common(a, b, c)(a, b, c), _lanewise(emit)


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where a comparison holds, else `otherwise`."""
    vector = _common(chosen, otherwise)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values[1:], (chosen, otherwise), strict=True)
        return builder.select(values[0], *(_spread(context, builder, *p, vector) for p in pairs))

    return vector(_MASK, chosen, otherwise), generate


def _choosing(symbol: str) -> Any:
    def emit(builder: Any, vector: _Vector, a: Any, b: Any) -> Any:
        return builder.select(_comparison(symbol)(builder, vector, a, b), a, b)

    return intrinsic(lambda typing, a, b: (_common(a, b)(a, b), _lanewise(emit)))


def _float_function(name: str) -> Any:
    def emit(builder: Any, vector: _Vector, value: Any) -> Any:
        return _call(builder, f"{name}.{_SUFFIX[vector]}", value.type, value)

    return intrinsic(lambda typing, value: (value(value), _lanewise(emit)))


def _conversion(source: _Vector, target: _Vector, instruction: str) -> Any:
    def emit(builder: Any, vector: _Vector, value: Any) -> Any:
        return getattr(builder, instruction)(value, _LLVM[target])

    return intrinsic(lambda typing, value: (target(source), _lanewise(emit)))


def _reduction(name: str) -> Any:
    def emit(builder: Any, vector: _Vector, value: Any) -> Any:
        lane = value.type.element
        if vector == _INTS:
            signed = "" if name == "add" else "s"
            return _call(builder, f"vector.reduce.{signed}{name}.{_SUFFIX[vector]}", lane, value)
        start = [lane(-0.0)] if name == "add" else []
        function = f"vector.reduce.f{name}.{_SUFFIX[vector]}"
        return _call(builder, function, lane, *start, value, fastmath=("reassoc", "nnan"))

    return intrinsic(lambda typing, value: (value.lane(value), _lanewise(emit)))


minimum, maximum = _choosing("<"), _choosing(">")
sqrt, absolute, floor = map(_float_function, ("sqrt", "fabs", "floor"))
# Across the lanes, which must hold no NaN.
total, least, greatest = map(_reduction, ("add", "min", "max"))
to_doubles = _conversion(_FLOATS, _DOUBLES, "fpext")
to_singles = _conversion(_DOUBLES, _FLOATS, "fptrunc")
# By value, rounding towards zero; and by bit pattern.
to_ints, to_floats = _conversion(_FLOATS, _INTS, "fptosi"), _conversion(_INTS, _FLOATS, "sitofp")
as_ints, as_floats = _conversion(_FLOATS, _INTS, "bitcast"), _conversion(_INTS, _FLOATS, "bitcast")


@intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """A comparison's result as an integer, with lane 0 in the lowest bit."""

    def emit(builder: Any, vector: _Vector, value: Any) -> Any:
        return builder.zext(builder.bitcast(value, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(_MASK), _lanewise(emit)


@intrinsic
def lowest_bit(typing: Any, number: Any) -> Any:
    """The position of an integer's lowest set bit; `number &= number - 1` then clears it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


@kernel(inner=True)
def exp(x: Any) -> Any:
    """e to the x for x up to 88, within 1e-5 relatively; 0 below -87."""
    power = floor(fma(maximum(x, -87.0), 1.4426950408889634, 0.5))
    r = fma(power, -0.6931471805599453, x)
    series = fma(
        fma(fma(fma(fma(fma(r, 1 / 720, 1 / 120), r, 1 / 24), r, 1 / 6), r, 0.5), r, 1), r, 1
    )
    return where(x < -87.0, 0.0, series * as_floats((to_ints(power) + 127) << 23))


@intrinsic
def shuffle(typing: Any, low: Any, high: Any, indices: Any) -> Any:
    """Lanes picked from two vectors, 0 to 15 from `low`. Quick only if the indices are constant."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        every = ir.Constant(ir.VectorType(ir.IntType(32), 2 * LANES), list(range(2 * LANES)))
        both = builder.shuffle_vector(values[0], values[1], every)
        result = ir.Constant(_LLVM[low], None)
        for lane in map(ir.IntType(32), range(LANES)):
            element = builder.extract_element(both, builder.extract_element(values[2], lane))
            result = builder.insert_element(result, element, lane)
        return result

    return low(low, low, _INTS), generate


@intrinsic
def dot_pairs(typing: Any, a: Any, b: Any) -> Any:
    """Take each int32 as two int16, and give `a.low * b.low + a.high * b.high`."""

    def emit(builder: Any, vector: _Vector, *values: Any) -> Any:
        narrow, wide = (ir.VectorType(ir.IntType(width), 2 * LANES) for width in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(v, narrow), wide) for v in values))
        halves = (ir.Constant(_LLVM[_INTS], list(range(k, 2 * LANES, 2))) for k in (0, 1))
        return builder.add(*(builder.shuffle_vector(products, products, h) for h in halves))

    return _INTS(a, b), _lanewise(emit)
