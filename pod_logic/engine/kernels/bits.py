"""Hashing, random numbers, and machine instructions that Numba does not expose."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pod_logic.engine.jit import inline

# Kernels take NumPy arrays of many types and shapes, which their docstrings and tuples describe.
Array = Any

# Casts. An unsigned index spares Numba's test for a negative one, and a cast literal spares a second compile.
unsigned: Any = np.uintp
signed: Any = np.int64


@intrinsic
def lowest_bit(context: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(types.int64), emit


@intrinsic
def prefetch(context: Any, array: Any, index: Any) -> Any:
    """Start loading the element at a flat index, so that several cache misses overlap."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        word = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        builder.call(function, [address, word(0), word(3), word(1)])
        return context.get_dummy_value()

    return types.void(array, types.int64), emit


@intrinsic
def as_float(context: Any, bits: Any) -> Any:
    return types.float64(types.int64), lambda context, builder, signature, args: builder.bitcast(
        args[0], ir.DoubleType()
    )


@intrinsic
def as_bits(context: Any, number: Any) -> Any:
    return types.int64(types.float64), lambda context, builder, signature, args: builder.bitcast(
        args[0], ir.IntType(64)
    )


@intrinsic
def larger(context: Any, a: Any, b: Any) -> Any:
    """The larger of two floats. Ruling out NaN lets the compiler use vector instructions in a loop."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = "nnan", "nsz"
        return builder.select(builder.fcmp_ordered(">", *args, flags=flags), *args, flags=flags)

    return types.float64(types.float64, types.float64), emit


@inline
def mix(value: Any) -> Any:
    """The SplitMix64 finaliser: every bit of the result depends on every bit of the value."""
    bits = np.uint64(value) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))


@inline
def stir(value: Any) -> Any:
    """Half the work of `mix`, for the parts of a hash that is mixed at the end."""
    bits = np.uint64(value) * np.uint64(0xBF58476D1CE4E5B9)
    return np.int64(bits ^ (bits >> np.uint64(29)))


@inline
def uniform(rng: Array) -> float:
    """The next number in [0, 1) of the SplitMix64 stream whose state is `rng[0]`, an int64."""
    rng[0] = np.int64(np.uint64(rng[0]) + np.uint64(0x9E3779B97F4A7C15))
    return (mix(rng[0]) & (2**53 - 1)) * 2.0**-53
