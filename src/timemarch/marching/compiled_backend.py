"""The back end that `compiled=True` chooses."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from timemarch.compiling import tracing, user_functions
from timemarch.compiling.failures import explained
from timemarch.compiling.functions import jit
from timemarch.core.errors import CompilationError
from timemarch.core.rhs import UserFunction
from timemarch.core.types import Array
from timemarch.marching.backend import Backend, Function


class NumbaBackend(Backend):
    """Compiles each loop together with the functions that it is given."""

    is_compiled = True
    steps_per_block = 4096
    steps_per_check = 4000  # a check takes as long as 400 compiled steps
    culprit = "f or the method"

    def loop(self, loop: Function, *functions: object) -> Function:
        bound = map(user_functions.run_time_value, functions)
        return partial(explained, "the method", jit(loop), *bound)

    def scalar_view(self, array: Array) -> Array:
        return array

    def specialize(
        self, step: Function, norm: Function | None, size: int, stages: int
    ) -> tuple[Function, Function | None, Callable[[Array], Any]]:
        if unrolled := tracing.step_and_norm(step, norm, size, stages):
            return *unrolled, lambda vector: tuple(vector.tolist())
        return super().specialize(step, norm, size, stages)

    def specialize_in_place(self, function: Function, *examples: Any) -> Function:
        return tracing.in_place(function, examples) or function

    def screens(
        self,
        screen: Function,
        events: Sequence[UserFunction],
        terminal: Sequence[UserFunction],
    ) -> tuple[list[Function], Function | None]:
        if not events:
            return [], None
        try:
            screens = [self.loop(screen, user_functions.number(e)) for e in events]
            return screens, user_functions.signs(terminal)
        except CompilationError:
            return super().screens(screen, events, terminal)


NUMBA = NumbaBackend()
