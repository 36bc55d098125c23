"""Files from the Hugging Face hub."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from thinkact.core import activity
from thinkact.core.errors import InputError
from thinkact.core.files import cache

_ANNOUNCED_BYTES = 50_000_000
# A later upload must not change the default model unnoticed.
_PINNED = {"ggml-org/SmolLM3-3B-GGUF": "4965cb60b150737b68a0408c36aeefb65078f894"}
_AGAIN = "Check your connection and run the command again. A file that was cut off starts from the beginning."


class RepositoryNotFound(InputError):
    """The hub answered, and has no such repository for us."""


class HubUnavailable(InputError):
    """The hub is down, out of reach or switched off."""


def files_of(repository: str) -> list[str]:
    with _explaining_errors(repository):
        from huggingface_hub import list_repo_files

        return list_repo_files(repository, revision=_PINNED.get(repository))


def cached_files(repository: str) -> dict[str, Path]:
    """Return the files of the pinned revision, or else the main branch, in the hub's cache, by name."""
    from huggingface_hub import CacheNotFound, scan_cache_dir

    try:
        held = [repo for repo in scan_cache_dir().repos if repo.cache_id == f"model/{repository}"]
    except CacheNotFound:
        return {}
    pinned = [one for repo in held for one in repo.revisions if one.commit_hash == _PINNED.get(repository)]
    return {
        file.file_path.relative_to(revision.snapshot_path).as_posix(): file.file_path
        for revision in pinned or [repo.refs["main"] for repo in held if "main" in repo.refs]
        for file in revision.files
    }


def fetch(repository: str, names: Sequence[str], folder: Path | None = None, spare: float = 0) -> list[Path]:
    """Download into `folder`, or else the hub's cache. `spare` is the room needed besides, for each byte."""
    with _explaining_errors(repository):
        from huggingface_hub import constants, hf_hub_download

        revision = _PINNED.get(repository)
        plans = [
            hf_hub_download(repository, name, revision=revision, local_dir=folder, dry_run=True)
            for name in names
        ]
        sizes = [(plan.file_size or 0) * plan.will_download for plan in plans]
        total, place = sum(sizes), folder or Path(constants.HF_HUB_CACHE)
        _check_room(repository, total + int(spare * sum(plan.file_size or 0 for plan in plans)), place)
        text = f"Downloading {repository} ({activity.size(total)})"
        if total >= _ANNOUNCED_BYTES:
            activity.announce(f"{text} to {place}")
        report = activity.reporter(text)
        with activity.doing(text):
            return [
                _download(repository, name, folder, _bar(report, sum(sizes[:number]), total))
                for number, name in enumerate(names)
            ]


@contextlib.contextmanager
def temp_copy(repository: str, names: Sequence[str], spare: float = 0) -> Iterator[Path]:
    """Yield a folder with these files, to convert. Delete what was downloaded once that has worked.

    The caller holds a lock for the repository.
    """
    with _explaining_errors(repository):
        from huggingface_hub import try_to_load_from_cache

        held = [try_to_load_from_cache(repository, name) for name in names]
    if all(isinstance(file, str) for file in held):
        yield Path(str(held[0])).parent
        return
    folder = cache() / "downloads" / repository.replace("/", "--")
    for partial in folder.rglob("*.incomplete"):  # a killed download leaves one, and none is ever resumed
        partial.unlink()
    fetch(repository, names, folder, spare)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


def switch_off_telemetry() -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True  # the program may have imported it before us


def _check_room(repository: str, needed: int, place: Path) -> None:
    free = shutil.disk_usage(next(path for path in (place, *place.absolute().parents) if path.exists())).free
    if needed > free:
        variable = "THINKACT_CACHE" if place.is_relative_to(cache()) else "HF_HUB_CACHE"
        raise InputError(
            f"{repository} needs {activity.size(needed)} in {place}, where {activity.size(free)} is free. "
            f"Make room, or set {variable} to a folder on another disk."
        )


def _download(repository: str, name: str, folder: Path | None, bar: Any) -> Path:
    """Xet is the hub's usual transport. Its hosts are not the hub's, and may be down or blocked."""
    import httpx2
    from huggingface_hub import constants, hf_hub_download

    def attempt() -> Path:
        return Path(
            hf_hub_download(
                repository, name, revision=_PINNED.get(repository), local_dir=folder, tqdm_class=bar
            )
        )

    # Its own five retries can take six minutes, and there is another way to try.
    os.environ.setdefault("HF_XET_CLIENT_RETRY_MAX_ATTEMPTS", "2")
    xet_is_off = constants.HF_HUB_DISABLE_XET
    try:
        if not xet_is_off:
            with contextlib.suppress(RuntimeError, ConnectionError, TimeoutError, httpx2.HTTPError):
                return attempt()
            activity.announce(f"The download of {name} failed. Trying again without Xet.")
            constants.HF_HUB_DISABLE_XET = True
        return attempt()
    except httpx2.HTTPError as error:  # the hub has offered the file, so not even a 403 says otherwise
        raise HubUnavailable(f"Cannot download {repository}: {_cause(error)}. {_AGAIN}") from error
    finally:
        constants.HF_HUB_DISABLE_XET = xet_is_off


def _bar(report: Callable[[int, int], None], before: int, total: int) -> Any:
    """The class of the hub's progress bar for one file. It is drawn only if nobody listens to `report`."""
    from huggingface_hub.utils.tqdm import tqdm

    shown = activity.is_shown()

    class Bar(tqdm):
        done = before  # a bar that is not drawn keeps no count

        def __init__(self, *args: Any, **options: Any) -> None:
            options |= {"disable": True} if shown else {}
            super().__init__(*args, **options)  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.done += int(n or 0)
            report(self.done, total)
            super().update(n or 0)

        def update_transfer(self, *args: Any, **options: Any) -> None:
            """Do nothing. Without these two methods, Xet would make a second bar for the compressed bytes."""

        set_transfer_postfix_str = update_transfer

    return Bar


@contextlib.contextmanager
def _explaining_errors(repository: str) -> Iterator[None]:
    switch_off_telemetry()
    import httpx2
    from huggingface_hub import errors, is_offline_mode

    try:
        yield
    except errors.HFValidationError as error:
        raise RepositoryNotFound(
            f"There is no folder {repository}, and that is not a valid name on the model hub."
        ) from error
    except errors.GatedRepoError as error:
        raise RepositoryNotFound(
            f"{repository} is gated. Accept its terms on the model hub, and log in with: hf auth login"
        ) from error
    except (httpx2.HTTPError, OSError) as error:
        if is_offline_mode():
            raise HubUnavailable(
                f"Cannot download {repository}: HF_HUB_OFFLINE is set, and the hub's cache does not hold it. "
                "Unset that variable for one run."
            ) from error
        if isinstance(error, OSError) and error.errno:
            raise InputError(
                f"Cannot save {repository}: {error}. Check the free disk space and the permissions."
            ) from error
        if _status(error) in (401, 403, 404):
            raise RepositoryNotFound(
                f"There is no folder {repository}, and the model hub does not offer it ({_cause(error)})."
            ) from error
        raise HubUnavailable(f"Cannot download {repository}: {_cause(error)}. {_AGAIN}") from error


def _status(error: BaseException) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _cause(error: BaseException) -> str:
    """The hub's client wraps the error that says most."""
    while not _status(error) and error.__cause__:
        error = error.__cause__
    if status := _status(error):
        return f"HTTP {status}"
    return str(error).partition("\n")[0].rstrip(".") or type(error).__name__
