"""Where batches of work run: here, on local cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from trafficast.errors import InputError
from trafficast.progress import tracked

A = TypeVar("A")
R = TypeVar("R")


@dataclass(frozen=True)
class Workers:
    """`jobs` local processes (-1 for every core), or a Dask `cluster`: an address or a client."""

    jobs: int = 1
    cluster: Any = None

    def __post_init__(self) -> None:
        if self.jobs == 0 or self.jobs < -1:
            raise InputError(f"--jobs must be a number of cores, or -1 for all of them, not {self.jobs}.")

    def map(self, work: Callable[[A], R], batches: Sequence[A], label: str) -> list[R]:
        """`work` on each batch, in order. The results do not depend on where it runs."""
        if self.cluster is not None:
            with self._client() as client:
                futures = [client.submit(_run, (work, _Opaque(batch)), pure=False) for batch in batches]
                return [future.result() for future in tracked(futures, label, len(batches))]
        if self.jobs == 1 or len(batches) < 2:
            return [work(batch) for batch in tracked(batches, label, len(batches))]
        from joblib import Parallel, delayed

        results = Parallel(self.jobs, return_as="generator")(delayed(work)(batch) for batch in batches)
        return list(tracked(results, label, len(batches)))

    @contextmanager
    def _client(self) -> Iterator[Any]:
        if not isinstance(self.cluster, str):
            yield self.cluster
            return
        try:
            from distributed import Client
        except ImportError:
            raise InputError('--cluster needs Dask. In the project\'s folder, run: pip install ".[cluster]"') from None
        try:
            client = Client(self.cluster, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {self.cluster}. Start one, or leave --cluster out."
            ) from error
        with client:
            yield client


class _Opaque:
    """Dask rebuilds the lists and dataclasses that it is handed; this keeps a batch whole."""

    def __init__(self, batch: Any) -> None:
        self.batch = batch


def _run(job: tuple[Callable[[Any], R], _Opaque]) -> R:
    work, wrapped = job
    return work(wrapped.batch)
