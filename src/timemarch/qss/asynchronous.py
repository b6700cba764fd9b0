"""Sets up the event loop, runs it in blocks and gathers its output."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from timemarch.core.dense import StepBlock
from timemarch.core.errors import IntegrationError
from timemarch.core.types import Array
from timemarch.qss import event_loop, event_queue
from timemarch.qss import tables as tb
from timemarch.qss.equilibria import require_true_equilibrium
from timemarch.qss.integrator import FIRST_SAMPLE, QuantizedIntegrator, Task
from timemarch.qss.methods import KINDS, Rule
from timemarch.qss.result import Pieces, QssSolution
from timemarch.qss.rules import Requantization, Snapshot


class AsynchronousRun(QuantizedIntegrator):
    """A run in which each state has events of its own.

    It keeps its own path and output, as a `StepBlock` costs all the states at each
    event. The driver gets a straight line for each block, unless it is `watched` for
    event functions: then it gets the true polynomials, before each iteration.
    """

    def __init__(
        self, task: Task, rule: Rule, t_eval: Array | None, watched: bool
    ) -> None:
        super().__init__(task)
        self.rule, self.t_eval, self.watched = rule, t_eval, watched
        self.tables = _new_tables(self)
        self.clock, self._stop, self._kept = self.tables.clock, self.start, 0
        states, order = self.tables.states, rule.order
        y, q = states[:, tb.TY : tb.Y + order + 1], states[:, tb.TQ : tb.Q + order]
        self._blocks = [np.column_stack([y, q, np.arange(len(states))])]

    @cached_property
    def _loop(self) -> Callable[[int], None]:
        backend, requantize = self.backend, self.rule.requantize
        if not backend.is_compiled:
            requantize = partial(_with_numpy_numbers, requantize)
        run = tb.Tables(
            self.tables.settings, *map(backend.scalar_view, self.tables[1:])
        )
        return partial(
            backend.loop(event_loop.march, self.evaluator.slopes(), requantize), run
        )

    def _series(self, t: float) -> Array:
        """The coefficients of all the states about the time `t`, as rows."""
        return np.array(tb.y_at(self.tables.states, slice(None), t))

    def has_reached(self, stop: float) -> bool:
        return bool(self.clock[tb.ARRIVED])

    def advance(self, stop: float, iterations: int) -> Iterator[StepBlock]:
        run, before = self.tables, self.now
        if stop != self._stop:
            self._stop = self.clock[tb.STOP] = stop
            self.clock[tb.ARRIVED] = 0
            for g in self.evaluator.timed:
                run.groups[g, tb.HORIZON] = FIRST_SAMPLE * run.settings.span
                event_queue.reschedule(run.due, run.heap, g, -math.inf)
        series = self._series(before)
        due = min(run.due[run.heap[event_queue.ENTRY, 0]], stop)
        if self.watched and due > before:
            times, ends = self.sign * np.array([before, due]), self._series(due)[0]
            polynomials = series * (due - before) ** np.arange(4)[:, None]
            yield StepBlock(times, np.array([series[0], ends]), polynomials[:, None])
        try:
            self._loop(1 if self.watched else iterations)
        finally:
            self._note_progress()
            if not self.watched:
                times = self.sign * np.array([before, self.now])
                yield StepBlock.straight(times, [series[0], self._series(self.now)[0]])
        if (i := int(self.clock[tb.FAULTY])) >= 0:
            hint = f", or uses a state that reads[{i}] leaves out"
            raise IntegrationError(
                f"component {i} of f or of q is not finite. The solution "
                "blows up, or f is not defined within a quantum or two of it"
                f"{hint if self.evaluator.sparse else ''}.",
                self.sign * self.now,
                "not_finite",
            )
        if self.rule.kind == "backward" and self.has_reached(stop) and stop == self.end:
            require_true_equilibrium(self.evaluator, run.states, self.end)

    def _note_progress(self) -> None:
        self.now, self.iterations = (
            float(self.clock[tb.NOW]),
            int(self.clock[tb.ITERATIONS]),
        )
        if logged := int(self.clock[tb.LOGGED]):
            self._blocks.append(self.tables.log[:logged].copy())
            self._kept += self._blocks[-1].size
            self.clock[tb.LOGGED] = 0
        events = self.tables.states[:, tb.EVENTS]
        outputs = len(events) * int(events.sum()) if self.t_eval is None else 0
        self.numbers_kept = self._kept + outputs

    def result(self, **fields: Any) -> QssSolution:
        run, states, sign = self.tables, self.tables.states, self.sign
        end, counts = sign * fields["t_final"], states[:, tb.EVENTS].astype(int)
        fields |= {"event_counts": counts, "nsteps": int(counts.sum())}
        if self.keeps_path:
            log = np.concatenate(self._blocks)
            self._blocks.clear()
            log = log.take(np.argsort(log[:, -1], kind="stable"), axis=0)
            each = np.split(log, np.flatnonzero(np.diff(log[:, -1])) + 1)
            split = self.rule.order + 2
            fields["interpolant"] = Pieces([rows[:, :split] for rows in each], sign)
            fields["quantizer"] = Pieces([rows[:, split:-1] for rows in each], sign)
        if self.t_eval is None:
            t = sign * np.unique(np.append(log[:, split], end))
            y = fields["interpolant"](t)
        else:
            event_loop.write_outputs(states, run.t_eval, run.outputs, self.clock, end)
            written = int(self.clock[tb.WRITTEN])
            t, y = self.t_eval[:written], run.outputs[:written]
            if fields["reason"] == "event" and sign * end not in t:
                t, y = np.append(t, sign * end), np.vstack([y, fields["y_final"]])
        frozen = self.iterations and not states[:, tb.Y + 1 : tb.Y + 4].any()
        if frozen and not self.evaluator.timed:
            fields["t_frozen"] = since = sign * float(states[:, tb.TY].max())
            if fields["reason"] == "end":
                fields["message"] += f" No state has moved since t = {since:.6g}."
        return super().result(**fields | {"t": t, "y": y.T})


def _with_numpy_numbers(
    requantize: Callable[[Snapshot], Requantization], s: Snapshot
) -> Requantization:
    """A rule may divide by zero, which Python's own floats refuse to do."""
    x: Any = tuple(np.array([*s.y, *s.q, *s.band, s.a, s.quantum]))
    return requantize(Snapshot(x[:4], x[4:7], x[7:9], x[9], x[10]))


def _new_tables(task: AsynchronousRun) -> tb.Tables:
    rule, evaluator, span = task.rule, task.evaluator, task.end - task.start
    size, count = len(task.quantum), len(evaluator.reads)
    states = np.zeros((size, tb.STATE_COLUMNS))
    states[:, tb.Y] = states[:, tb.Q] = evaluator.y0
    states[:, [tb.TY, tb.TQ, tb.MOVED]] = task.start
    states[:, tb.LOW] = -task.quantum
    states[:, tb.HIGH] = states[:, tb.QUANTUM] = task.quantum
    states[:, [tb.REVERSED, tb.TOUCH]] = math.inf
    # One round of events finds the diagonal, or the curvature, that the next needs.
    states[:, tb.UNSTARTED] = 1 + (rule.order == 3 or rule.kind == "linearly_implicit")
    groups = np.zeros((count, 4))
    groups[:, tb.EVALUATED] = task.start
    groups[evaluator.timed, tb.TIMED] = 1
    dependents: list[list[int]] = [[] for _ in range(size)]
    for g, reads in enumerate(evaluator.reads):
        for i in reads:
            dependents[i].append(g)
    lists = [*evaluator.reads, *dependents]
    starts = np.cumsum([len(lists) + 1, *map(len, lists)])
    due = np.append(np.full(count, -math.inf), np.full(size, math.inf))
    t_eval = np.empty(0) if task.t_eval is None else evaluator.sign * task.t_eval
    outputs = np.empty((len(t_eval), size))
    clock = np.zeros(7)
    clock[[tb.NOW, tb.FAULTY]] = task.start, -1
    clock[tb.WRITTEN] = written = np.searchsorted(t_eval, task.start, "right")
    outputs[:written] = evaluator.y0
    settings = tb.Settings(
        order=int(rule.order),
        kind=KINDS.index(rule.kind),
        width=evaluator.width,
        span=span,
        max_step=task.max_step,
        max_timed_step=task.max_timed_step,
        max_resting_step=task.max_resting_step,
    )
    return tb.Tables(
        settings=settings,
        states=states,
        groups=groups,
        links=np.fromiter(chain(starts, *lists), np.int64),
        due=due,
        heap=event_queue.new_heap(due),
        work=np.full((5, size), math.nan),
        weights=np.array(rule.weights, float),
        clock=clock,
        log=np.empty((2**12 + size if task.keeps_path else 0, 2 * rule.order + 4)),
        t_eval=t_eval,
        outputs=outputs,
    )
