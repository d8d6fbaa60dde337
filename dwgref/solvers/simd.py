"""The one vector loop in which the coordinate solver spends its time.

Written as LLVM vectors because the loop is short and runs millions of times: the compiler's own
version spends as long on overlap checks and leftover elements as on the arithmetic.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8


@intrinsic  # type: ignore[untyped-decorator]
def subtract_rows(_: Any, out: Any, matrix: Any, first: Any, scales: Any, length: Any) -> Any:
    """``out[:length] -= scales @ matrix[first : first + len(scales), :length]``, for a tuple `scales`.

    `length` is rounded up to a multiple of `LANES`, and both arrays must have room for that.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = context.make_array(out)(context, builder, arguments[0])
        source = context.make_array(matrix)(context, builder, arguments[1])
        stride = builder.extract_value(source.shape, 1)
        vector = ir.VectorType(context.get_value_type(out.dtype), LANES)
        alignment, index = out.dtype.bitwidth // 8, stride.type

        def address(array: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        terms = []
        for k, scale in enumerate(cgutils.unpack_tuple(builder, arguments[3])):
            scale = context.cast(builder, scale, scales[k], out.dtype)
            spread = vector(ir.Undefined)
            for lane in range(LANES):
                spread = builder.insert_element(spread, scale, ir.IntType(32)(lane))
            terms.append((spread, builder.mul(builder.add(arguments[2], index(k)), stride)))
        with cgutils.for_range_slice(builder, index(0), arguments[4], index(LANES)) as (at, _):
            total = builder.load(address(target, at), align=alignment)
            for spread, row in terms:
                entries = builder.load(address(source, builder.add(row, at)), align=alignment)
                product = builder.fmul(spread, entries, flags=("contract",))
                total = builder.fsub(total, product, flags=("contract",))
            builder.store(total, address(target, at), align=alignment)
        return context.get_dummy_value()

    return types.void(out, matrix, types.intp, scales, types.intp), generate
