"""numba's compiler, without the work that our kernels do not need.

As it comes, numba optimises each function three times and emits its machine code, and then does so again inside each
caller. Here a function that a kernel calls is only translated, and the whole is optimised once, as a C compiler would.
"""

from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags
from numba.core.compiler_machinery import register_pass
from numba.core.ir_utils import build_definitions
from numba.core.ssa import reconstruct_ssa
from numba.core.typed_passes import NativeLowering, PreLowerStripPhis
from numba.core.untyped_passes import ReconstructSSA

from aitools_viz.core.compiling.lowering import ShortLowering, is_extreme

_NEWEST_CHECKED = 0, 68
"""This file builds on numba's insides, so a later release compiles in its own way until the tests have passed on it."""
_IDLE_PASSES = {
    "ir_processing",
    "with_lifting",
    "inline_closure_likes",
    "inline_inlinables",
    "make_function_op_code_to_jit_function",
    "find_literally",
    "literal_unroll",
    "LiteralPropagation",
    "nopython_rewrites",
}
"""They serve `with`, closures, literals and expressions on whole arrays, of which kernels have none."""


class _Flags(Flags):
    """numba looks up each operator's implementations by its flags, and compares all of them, slowly."""

    def _inherited(self) -> tuple[Any, ...]:
        values = self._values
        return values["nrt"], values["error_model"], values.get("fastmath") or None

    def __hash__(self) -> int:
        return 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Flags) and self._inherited() == other._inherited()


class _Typing:
    """numba's typing context, with a memory for the type of each operator on given operands."""

    _known: dict[Any, Any] = {}  # noqa: RUF012

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, operands: Any, keywords: Any) -> Any:
        if is_extreme(function, operands) and not keywords:
            kinds = [types.unliteral(kind) for kind in operands]
            return self._context.unify_types(*kinds)(*kinds)
        if not isinstance(function, types.Function) or getattr(function.typing_key, "__module__", "") != "_operator":
            return self._context.resolve_function_type(function, operands, keywords)
        if (found := self._known.get(key := (function, *operands))) is None:
            found = self._known[key] = self._context.resolve_function_type(function, operands, keywords)
        return found


# numba's own two passes also work out every variable's lifetime, which nothing reads before it is worked out again.
@register_pass(mutates_CFG=False, analysis_only=False)
class _IntoSSA(ReconstructSSA):
    _name = "aitools_viz_into_ssa"

    def run_pass(self, state: Any) -> bool:
        state.func_ir = reconstruct_ssa(state.func_ir)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _OutOfSSA(PreLowerStripPhis):
    _name = "aitools_viz_out_of_ssa"

    def run_pass(self, state: Any) -> bool:
        state.func_ir = self._strip_phi_nodes(state.func_ir)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


_SHORTER: dict[Any, Any] = {ReconstructSSA: _IntoSSA, PreLowerStripPhis: _OutOfSSA, NativeLowering: ShortLowering}


class _Library(JITCodeLibrary):
    counts_references = False

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout


class _Part(_Library):
    """Code for callers to link. The engine gets only the variables that numba sets once it has compiled a function."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        code, stub = self._final_module, self._codegen._create_empty_module(self.name)
        for variable in code.global_variables:
            if "NumbaEnv" in variable.name:
                own = ir.GlobalVariable(stub, ir.IntType(8).as_pointer(), variable.name)
                own.linkage, own.initializer = "common", ir.Constant(own.value_type, None)
        self._final_module = llvm.parse_assembly(str(stub))
        super()._finalize_final_module()
        self._final_module = code


class _Whole(_Library):
    """A kernel that Python calls, with all its parts."""

    def add_ir_module(self, ir_module: Any) -> None:
        if ir_module.name == "wrapper":  # It only unpacks the arguments.
            for function in ir_module.functions:
                if not function.is_declaration:
                    function.attributes.add("noinline")
                    function.attributes.add("optnone")
        super().add_ir_module(ir_module)

    def _optimize_final_module(self) -> None:
        module, passes = self._final_module, self._codegen._module_pass_manager()
        for function in module.functions:
            # Knowing all of a part's callers, LLVM drops the arguments that it does not use.
            if function.linkage == llvm.Linkage.linkonce_odr and function.name.startswith("_ZN"):
                function.linkage = "internal"
        if self.counts_references:  # numba needs its three rounds to take the counting out of the loops.
            JITCodeLibrary._optimize_functions(self, module)
            super()._optimize_final_module()
        elif isinstance(passes, tuple):
            passes[0].run(module, passes[1])
        else:  # LLVM's older pass manager
            passes.run(module)


class _Lean(Compiler):
    def __init__(
        self, typingctx: Any, targetctx: Any, library: Any, args: Any, return_type: Any, flags: Any, locals: Any
    ) -> None:
        library = (_Part if flags.no_cpython_wrapper else _Whole)(targetctx.codegen(), "kernel")
        library.counts_references = flags.nrt
        library.enable_object_caching()
        super().__init__(_Typing(typingctx), targetctx, library, args, return_type, _Flags(flags), locals)

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        # The last marks where each variable dies, so that its references can be given up.
        idle = _IDLE_PASSES if self.state.flags.nrt else _IDLE_PASSES | {"ir_legalization"}
        pipeline.passes = [
            (_SHORTER.get(step, step), text) for step, text in pipeline.passes if step.name() not in idle
        ]
        return [pipeline]


PIPELINE: Any = _Lean if numba.version_info.short <= _NEWEST_CHECKED else Compiler
