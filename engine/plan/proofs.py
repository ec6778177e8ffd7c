"""Asks what a stage's source proves about its Python reducer: whether it folds, and whether it may use all cores."""

from collections.abc import Iterator
from types import FunctionType
from typing import Any, NamedTuple

from engine.errors import describe
from engine.jit.analysis.folding import check_values, only_folds, use_of
from engine.jit.analysis.independence import check_independent, own_class_of
from engine.jit.analysis.reading import Reading, Unproven
from engine.jit.analysis.uses import Use
from engine.jit.frontend.source import Sources
from engine.plan.copying import Template
from engine.plan.describe import StepPlan, is_overridden
from engine.plan.plan import StagePlan


class Proofs(NamedTuple):
    use: Use | None
    """What the reducer's values can be folded to."""
    why_no_fold: str
    why_not_parallel: str
    """This is empty if ranges of keys can be reduced apart."""
    faults: int
    """How many of the proofs ended in a fault of the compiler's."""


def prove(stage: StagePlan) -> Proofs:
    """Study a stage whose reducer is called for each key. This runs none of the user's code."""
    sources, results, reasons, faults = Sources({}), [], [], 0
    for proof in (_foldable_use, _check_parallel):
        result, reason = None, ""
        try:
            result = proof(stage, sources)
        except Unproven as obstacle:
            reason = str(obstacle)
        except Exception as error:
            reason, faults = f"a fault in the compiler ({describe(error)})", faults + 1
        results.append(result)
        reasons.append(reason)
    return Proofs(results[0], reasons[0], reasons[1], faults)


def function_of(plan: StepPlan) -> Any:
    """The function or the method that a reducer or a combiner starts in."""
    assert isinstance(plan.make, Template)
    return getattr(plan.make.original, plan.method) if plan.method else plan.make.original


def _entries(plan: StepPlan, step: Any) -> Iterator[Any]:
    """All of a mapper's functions that give pairs."""
    yield getattr(step, plan.method) if plan.method else step
    yield from (getattr(step, hook) for hook in plan.hooks)


def _foldable_use(stage: StagePlan, sources: Sources) -> Use:
    shuffle, use = stage.shuffle, use_of(Reading(function_of(stage.reducer), sources))
    if shuffle.sort_values is not False:
        raise Unproven("its values are sorted")
    combiner = shuffle.combiner
    is_plain = combiner and not (combiner.has_sink or combiner.hooks)
    if shuffle.folding_step or (
        combiner and not (is_plain and only_folds(Reading(function_of(combiner), sources), use))
    ):
        raise Unproven("the job has a combiner of its own")
    if use.operation:
        chains = [source.mapper for source in stage.sources]
        if not all(chain.steps and not chain.steps[-1].has_sink for chain in chains):
            raise Unproven("its values do not come from a Python mapper, so their types are not known")
        functions = [entry for chain in chains for entry in _entries(chain.steps[-1], chain.make.original[-1])]
        # What a combiner makes of a NaN depends on where it runs, so that is left to the combiner.
        check_values(use, [Reading(function, sources) for function in functions], only_integers=bool(combiner))
    return use


def _check_parallel(stage: StagePlan, sources: Sources) -> None:
    if not stage.output_format.joinable or is_overridden(stage.output_format, "writer"):
        raise Unproven("its output format wants one writer for each part")
    if stage.reducer.hooks:
        raise Unproven(f"it has a `{stage.reducer.hooks[0]}`")
    check_independent(Reading(function_of(stage.reducer), sources), set())
    for chain in (source.mapper for source in stage.sources):
        for plan, step in zip(chain.steps, chain.make.original, strict=True):
            functions = [getattr(entry, "__func__", entry) for entry in ([] if plan.has_sink else _entries(plan, step))]
            for function in functions:
                if type(function) is FunctionType and (name := own_class_of(function, set())):
                    raise Unproven(f"its values may have the class {name}, whose methods could do anything")
