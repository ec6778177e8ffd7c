"""Makes the functions of `random` and `numpy.random` repeat from run to run after the script has seeded them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import import_module

_SEED_BYTES = 16


def draw_seeds(modules: Iterable[str]) -> dict[str, bytes]:
    """Take a job's seed from each of the script's generators. That moves them on, so the next job gets another."""
    return {
        name: getattr(import_module(name), "randbytes" if name == "random" else "bytes")(_SEED_BYTES)
        for name in modules
    }


@contextmanager
def seeded(seeds: Mapping[str, bytes], place: object) -> Iterator[None]:
    """Give `place` numbers of its own. The generators are put back afterwards, since they may be the script's."""
    with ExitStack() as undo:
        for name, job_seed in seeds.items():
            module, seed = import_module(name), job_seed + ascii(place).encode()
            if name == "random":
                undo.callback(module.setstate, module.getstate())
                module.seed(seed)
            else:
                undo.callback(module.set_state, module.get_state(legacy=False))
                module.seed(list(seed))
        yield
