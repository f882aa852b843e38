"""A short way from numba's typed code to LLVM's, for the few operations that make up most of a kernel.

numba's own way is general: to read one cell, it copies the array's description to the stack and fetches it back field
by field. LLVM removes all that again, and the machine code is the same.
"""

import operator
from functools import cache
from typing import Any

from numba.core import lowering, types
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NativeLowering
from numba.cpython.builtins import do_minmax

_NUMBERS = types.Number, types.Boolean
_EXTREMES: dict[Any, Any] = {min: operator.lt, max: operator.gt}
_SIZES: dict[str, int] = {}


def is_extreme(function: Any, operands: Any) -> bool:
    """`min` or `max` of numbers, for which numba would compile a function for each mix of types."""
    is_builtin = isinstance(function, types.Function) and function.typing_key in _EXTREMES
    return is_builtin and len(operands) > 1 and all(isinstance(kind, _NUMBERS) for kind in operands)


@cache
def _operation(typing: Any, function: Any, operands: tuple[Any, ...]) -> tuple[Any, Any]:
    kind = typing.resolve_value_type(function)
    return kind, kind.get_call_type(typing, operands, {})


class _Lower(lowering.Lower):
    def init(self) -> None:
        super().init()
        # The context is this function's own. It would make an LLVM module to measure each variable.
        measure = self.context.get_abi_sizeof
        self.context.get_abi_sizeof = lambda kind: _SIZES.get(str(kind)) or _SIZES.setdefault(str(kind), measure(kind))

    def lower_block(self, block: Any) -> None:
        self.pre_block(block)
        for statement in block.body:
            self.loc = statement.loc
            self.lower_inst(statement)
        self.post_block(block)

    def _lower_call_normal(self, fnty: Any, expr: Any, signature: Any) -> Any:
        if not is_extreme(fnty, signature.args):
            return super()._lower_call_normal(fnty, expr, signature)
        operands = self.fold_call_args(fnty, signature, expr.args, expr.vararg, expr.kws)
        return do_minmax(self.context, self.builder, signature.args, operands, _EXTREMES[fnty.typing_key])

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        signature = self.fndesc.calltypes[expr]
        if op is operator.pow or not all(isinstance(kind, _NUMBERS) for kind in signature.args):
            return super().lower_binop(resty, expr, op)
        operands = self._cast_var(expr.lhs, signature.args[0]), self._cast_var(expr.rhs, signature.args[1])
        apply = self.context.get_function(*_operation(self.context.typing_context, op, signature.args))
        return self.context.cast(self.builder, apply(self.builder, operands), signature.return_type, resty)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if (cell := self._cell(value, index)) is None:
            return super().lower_getitem(resty, expr, value, index, signature)
        array = self.typeof(value.name)
        return self.context.cast(
            self.builder, self.context.unpack_value(self.builder, array.dtype, cell), array.dtype, resty
        )

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        is_number = isinstance(signature.args[2], _NUMBERS)
        if not is_number or (cell := self._cell(target_var, index_var)) is None:
            return super().lower_setitem(target_var, index_var, value_var, signature)
        array, value = self.typeof(target_var.name), self._cast_var(value_var, signature.args[2])
        value = self.context.cast(self.builder, value, signature.args[2], array.dtype)
        return self.context.pack_value(self.builder, array.dtype, value, cell)

    def _cell(self, array_variable: Any, index_variable: Any) -> Any:
        """The address of a number in a contiguous array, or None for any other kind of indexing."""
        array, index, builder = self.typeof(array_variable.name), self.typeof(index_variable.name), self.builder
        kinds = getattr(index, "types", [index])
        if not (
            type(array) is types.Array
            and array.aligned
            and array.layout == "C"
            and isinstance(array.dtype, _NUMBERS)
            and len(kinds) == array.ndim
            and all(isinstance(kind, types.Integer) for kind in kinds)
            and not self.context.enable_boundscheck
        ):
            return None
        whole, given = self.loadvar(array_variable.name), self.loadvar(index_variable.name)
        position = self.context.data_model_manager[array].get_field_position
        offset, zero = None, self.context.get_constant(types.intp, 0)
        for axis, kind in enumerate(kinds):
            at = builder.extract_value(given, axis) if isinstance(index, types.BaseTuple) else given
            at = self.context.cast(builder, at, kind, types.intp if kind.signed else types.uintp)
            size = builder.extract_value(whole, [position("shape"), axis])
            if kind.signed:
                at = builder.select(builder.icmp_signed("<", at, zero), builder.add(at, size), at)
            offset = at if offset is None else builder.add(builder.mul(offset, size), at)
        return builder.gep(builder.extract_value(whole, position("data")), [offset])


@register_pass(mutates_CFG=True, analysis_only=False)
class ShortLowering(NativeLowering):
    _name = "aitools_viz_lowering"

    @property
    def lowering_class(self) -> Any:
        return _Lower
