"""Fetches a publisher's file once, and keeps it in thinkact's home."""

import os
import uuid
from pathlib import Path

from thinkact.benchmarks.benchmark import Progress
from thinkact.core.errors import InputError
from thinkact.core.home import home
from thinkact.core.http import blocking_client

HUB = "https://huggingface.co"


def kept(name: str) -> Path:
    return home() / "benchmarks" / name


def fetch(url: str, progress: Progress | None = None) -> Path:
    path = kept(url.rpartition("/")[2])
    if path.exists():
        return path
    import httpx2

    mirror = os.environ.get("HF_ENDPOINT")  # as the hub's own client has it
    if mirror and url.startswith(f"{HUB}/"):
        url = mirror.rstrip("/") + url.removeprefix(HUB)
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with blocking_client(30) as client, client.stream("GET", url) as response:
            if not response.is_success:
                raise OSError(f"the server answered {response.status_code}")
            if "html" in response.headers.get("content-type", ""):
                raise OSError("the server sent a web page in place of the data")
            total = int(response.headers.get("content-length", 0))
            with partial.open("wb") as file:
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    if progress:
                        progress(response.num_bytes_downloaded, total)
        partial.replace(path)
    except (httpx2.HTTPError, OSError) as error:
        raise InputError(
            f"Cannot fetch {url}: {str(error) or type(error).__name__}. "
            "Download it yourself, and name it with --data."
        ) from None
    finally:
        if partial.exists():
            partial.unlink()
    return path
