"""Numba's compiler, without the work that kernels do not need. Other users of Numba are not affected.

By default every helper is optimized three times and turned into machine code, and then again inside each
caller. Here a helper stays LLVM code, and a kernel with its helpers is optimized once.
"""

from types import CodeType
from typing import Any

import llvmlite.binding as llvm
from numba.core import (
    codegen,
    compiler,
    compiler_machinery,
    ir,
    ir_utils,
    typed_passes,
    types,
    untyped_passes,
)

from dualhgcn_np.kernels.shortcuts import SHORTCUTS

_WRAPPERS = tuple, enumerate, zip, "array.view"  # calls whose result holds only their arguments' arrays


class _Library(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _HelperLibrary(_Library):
    """LLVM code for kernels to link. It never becomes machine code of its own."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelLibrary(_Library):
    def add_ir_module(self, module: Any) -> None:
        if module.name == "wrapper":  # it only unpacks Python's arguments, and is longer than most kernels
            for function in module.functions:
                if not function.is_declaration:
                    function.attributes.add("noinline")
                    function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:  # so that it is dropped once it is inlined
                function.linkage = llvm.Linkage.internal
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_unrolling = options.loop_interleaving = options.slp_vectorization = False
        options.loop_vectorization = True
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


def _owns_arrays(state: Any) -> bool:
    """Whether the function may make an array or hand one back. If not, its caller keeps all of them alive."""

    def holds_array(value: Any) -> bool:
        return state.targetctx.data_model_manager[value].contains_nrt_meminfo()

    def may_allocate(step: Any, signature: Any) -> bool:
        operation = getattr(step, "op", "setitem")
        if operation.endswith(("getitem", "setitem")):  # an array as the index, or as the value
            return any(map(holds_array, signature.args[1:]))
        if operation != "call":
            return isinstance(signature.return_type, types.Array)
        callee = state.typemap[step.func.name]
        wraps = isinstance(callee, types.NamedTupleClass) or getattr(callee, "typing_key", None) in _WRAPPERS
        return holds_array(signature.return_type) and not wraps

    steps = state.calltypes.items()
    return holds_array(state.return_type) or any(call and may_allocate(step, call) for step, call in steps)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "dualhgcn_lowering"

    def run_pass(self, state: Any) -> bool:
        context, is_helper = state.targetctx, state.flags.no_cpython_wrapper
        library = _HelperLibrary if is_helper else _KernelLibrary
        state.library = library(context.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        if not _owns_arrays(state):  # then counting references is most of the code, and all for nothing
            state.targetctx = context.subtarget(
                enable_nrt=False, compile_subroutine=context.compile_subroutine
            )
        state.flags.no_compile = is_helper
        super().run_pass(state)
        if is_helper:  # callers find a function by its entry point, for which any object will do
            state.cr = state.cr._replace(cfunc=state.library)
            context.insert_user_function(state.library, state.cr.fndesc, [state.library])
        return True


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _Shortcuts(compiler_machinery.FunctionPass):
    """Redirects calls with two arguments to `SHORTCUTS`."""

    _name = "dualhgcn_shortcuts"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        def named(variable: Any) -> Any:
            source = ir_utils.guard(ir_utils.get_definition, state.func_ir, variable)
            if isinstance(source, ir.Expr) and source.op == "getattr":
                return getattr(named(source.value), source.attr, None)
            return source.value if isinstance(source, ir.Global) else None

        for block in state.func_ir.blocks.values():
            for call in list(block.find_exprs("call")):
                shortcut = SHORTCUTS.get(named(call.func))
                if shortcut and len(call.args) == 2 and not (call.kws or call.vararg):
                    call.func = block.scope.redefine("$shortcut", call.loc)
                    block.prepend(ir.Assign(ir.Global("shortcut", shortcut, call.loc), call.func, call.loc))
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True


class Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        idle: set[Any] = {typed_passes.NopythonRewrites, untyped_passes.WithLifting}
        if not any(isinstance(constant, CodeType) for constant in self.state.func_id.code.co_consts):
            idle.add(untyped_passes.InlineClosureLikes)
        manager.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in manager.passes
            if step not in idle
        ]
        manager.add_pass_after(_Shortcuts, untyped_passes.IRProcessing)
        manager.finalize()
        return [manager]
