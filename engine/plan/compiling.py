"""Decides when a stage's Python code is compiled. A job that it would not pay for never imports the compiler."""

from typing import TYPE_CHECKING

from engine.jit import policy
from engine.jit.policy import JitPlan, When
from engine.plan.budget import Budget
from engine.plan.describe import StepPlan
from engine.plan.plan import StagePlan
from engine.plan.settings import Settings
from engine.traits import Traits

if TYPE_CHECKING:
    from engine.plan.proofs import Proofs


def _called_steps(stage: StagePlan) -> list[StepPlan]:
    """The steps in which Python code is called for each record or key."""
    shuffle = stage.shuffle
    steps = [step for source in stage.sources if source.mapper.can_compile for step in source.mapper.steps]
    others = filter(None, (stage.reducer, shuffle.combiner, shuffle.partitioner, shuffle.sort_key))
    return [step for step in (*steps, *others) if not (step.has_sink or step.native)]


def when_to_compile(stage: StagePlan, jit: bool | None, input_bytes: int) -> When:
    if jit is False or not (_called_steps(stage) or callable(stage.shuffle.sort_values)):
        return When.NEVER
    return When.ALWAYS if jit else When.AT_START if input_bytes >= policy.MIN_INPUT_BYTES else When.ONCE_SLOW


def is_llvm_wanted(stage: StagePlan) -> bool:
    """Whether LLVM should start with the stage. After native mappers there may be too little left to compile for."""
    is_sure = stage.jit.when is When.ALWAYS or any(s.mapper.can_compile or not s.mapper.steps for s in stage.sources)
    return stage.jit.when.is_from_start and is_sure


def is_llvm_foreseen(stage: StagePlan, jit: bool | None, least_input_bytes: int) -> bool:
    """Whether `is_llvm_wanted` will hold, as far as that is known before the input is listed."""
    return is_llvm_wanted(stage._replace(jit=JitPlan(when_to_compile(stage, jit, least_input_bytes))))


def with_compiling(stage: StagePlan, settings: Settings, input_bytes: int, has_llvm: bool) -> StagePlan:
    """The stage with its `jit`, and with the fold and the parallel reduce that its source allows.

    `has_llvm` says that an earlier stage has loaded the compiler, so that less input pays for using it.
    """
    input_bytes *= policy.GAIN_OF_A_LOADED_COMPILER if has_llvm else 1
    if (when := when_to_compile(stage, settings.jit, input_bytes)) is When.NEVER:
        return stage
    import linecache

    paths = {step.file for step in _called_steps(stage) if step.file}
    # A notebook keeps its cells only in this cache, with no time of change.
    paths |= {path for path, entry in list(linecache.cache.items()) if len(entry) > 1 and entry[1] is None}
    memory = Budget(settings.memory, settings.workers or 1).compiled_code
    stage = stage._replace(jit=JitPlan(when, {path: "".join(linecache.getlines(path)) for path in paths}, memory))
    proofs = proofs_for(stage, settings.jit, input_bytes)
    return stage if proofs is None else with_proofs(stage, proofs)


def proofs_for(stage: StagePlan, jit: bool | None, input_bytes: int) -> "Proofs | None":
    """What the source says of the stage's reducer, if that is worth asking."""
    if stage.reducer.has_sink or jit is False or not (jit or input_bytes >= policy.MIN_STUDIED_BYTES):
        return None
    from engine.plan.proofs import prove

    return prove(stage)


def with_proofs(stage: StagePlan, proofs: "Proofs") -> StagePlan:
    shuffle = stage.shuffle
    if proofs.use is not None:
        step = StepPlan(str(proofs.use), Traits(fold=proofs.use.fold))
        shuffle = shuffle._replace(folding_step=step, folds_as_combiner=shuffle.combiner is not None, combiner=None)
    jit = stage.jit._replace(
        folds=proofs.use is not None,
        refills=proofs.use is not None and proofs.use.counts,
        is_independent=not proofs.why_not_parallel,
        faults=proofs.faults,
    )
    return stage._replace(shuffle=shuffle, jit=jit, parallel_reduce=stage.parallel_reduce or jit.is_independent)
