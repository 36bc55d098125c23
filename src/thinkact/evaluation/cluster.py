"""Runs cases as Ray tasks. Each run comes back whole, and is kept in the driver's store."""

import contextlib
import os
import pickle
import socket
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

from thinkact.agent.background_loop import wait_for
from thinkact.core.entry import Entry
from thinkact.core.errors import InputError, MissingExtra, ThinkactError
from thinkact.core.record import Record
from thinkact.evaluation.runner import Job, MakeAgent, run_locally
from thinkact.results.result import Result, read_result
from thinkact.store import VARIABLE, RunStore, open_store
from thinkact.store.run_file import files_of

LOCAL = "local"
_RETRIES = 5  # for a case whose worker or node dies
_StoredRun = tuple[Record, list[Entry], list[bytes]]


@dataclass(frozen=True)
class Cluster:
    task: Any
    cpus: int
    environment: Mapping[str, str]

    async def perform(self, make_agent: MakeAgent, job: Job, store: RunStore) -> Result:
        import ray

        earlier = await store.call(_read, store, job.run) if await store.call(store.exists, job.run) else None
        try:
            returned = await self.task.remote(pickle.dumps(make_agent), job, earlier, self.environment)
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise ThinkactError(
                f"Ray could not finish run {job.run}: {cause} Check that each node has the same thinkact "
                "and files, then evaluate again."
            ) from error
        if isinstance(returned, ThinkactError):
            raise returned
        record, entries, files = returned

        def keep() -> None:
            with store.transaction():
                if earlier:
                    store.delete([job.run])
                store.create(record, entries, files)

        await store.call(keep)
        return read_result(record, entries)


def _read(store: RunStore, run_id: str) -> _StoredRun:
    return store.record(run_id), store.entries(run_id), files_of(store, run_id)


@contextlib.contextmanager
def connect(address: str, model: str) -> Iterator[Cluster]:
    """Join the cluster at `address`, or start one on this machine."""
    if not find_spec("ray"):
        raise MissingExtra("--ray", "ray")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == LOCAL:
        # Despite its name this holds on Linux too, where it keeps Ray to loopback. Ray reads it on import.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray

    quiet = {"logging_level": "ERROR", "log_to_driver": False}
    try:
        if address == LOCAL:
            with without_cloud_probes():
                ray.init(LOCAL, include_dashboard=False, resources={"TPU": 0}, **quiet)
        else:
            _check_listening(address)
            ray.init(address, **quiet)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot use Ray at {address}: {error}. Give the address that `ray start --head` printed."
        ) from error
    try:
        task = ray.remote(num_cpus=1, max_retries=_RETRIES, scheduling_strategy="SPREAD")(_run_on_worker)
        yield Cluster(task, max(1, int(ray.cluster_resources().get("CPU", 1))), _environment(model))
    finally:
        ray.shutdown()


def without_cloud_probes() -> contextlib.AbstractContextManager[object]:
    """Keep Ray from starting its API server, which always asks cloud metadata addresses where it is.

    We need nothing from that server, and Ray has no setting that leaves it out, so its start is patched.
    Ray's TPU detection would ask them too.
    """
    return patch("ray._private.node.Node.start_api_server")


def _check_listening(address: str) -> None:
    """Ray itself would try for many minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if host and port.isdecimal():
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()


def _environment(model: str) -> dict[str, str]:
    """Our settings and the chosen provider's, its key among them. No other variable leaves the driver."""
    provider = model.partition(":")[0].partition("-")[0].upper()
    starts = ("THINKACT_",) if provider == "LOCAL" else ("THINKACT_", f"{provider}_")
    return {"THINKACT_THREADS": "1"} | {
        k: v for k, v in os.environ.items() if k.startswith(starts) and k != VARIABLE
    }


# A worker keeps the last maker, and with it the loaded model and the open index.
_unpickle = lru_cache(maxsize=1)(pickle.loads)


def _run_on_worker(
    maker: bytes, job: Job, earlier: _StoredRun | None, environment: Mapping[str, str]
) -> _StoredRun | ThinkactError:
    os.environ.update(environment)
    store = open_store(False)
    if earlier:
        store.create(*earlier)
    try:
        wait_for(run_locally(_unpickle(maker), job, store))
    except ThinkactError as error:  # in a form that unpickles, whatever its constructor takes
        return (InputError if isinstance(error, InputError) else ThinkactError)(str(error))
    return _read(store, job.run)
