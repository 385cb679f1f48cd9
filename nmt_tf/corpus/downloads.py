"""Finding a named corpus's files: in a local folder, or in the user's cache, which is filled on first use."""

import http.client
import os
import urllib.request
from collections.abc import Callable
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.files import atomic


def local_file(data_dir: Path, corpus: str, name: str) -> Path:
    """Find the file `name` under `data_dir`. The name ends in .gz, and the same name without .gz is accepted too."""
    for path in (data_dir / corpus / name, data_dir / name):
        for candidate in (path, path.with_suffix("")):
            if candidate.is_file():
                return candidate
    raise UserError(f"{data_dir} holds no {corpus}/{name}", "correct --data_dir, or drop it to download the corpus")


def cached_file(url: str, corpus: str, fault: Callable[[bytes], str | None]) -> Path:
    """The cached copy of `url`, downloaded if needed. `fault` gives what is wrong with a file's bytes, or None."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = cache / "nmt_tf" / corpus / url.rpartition("/")[2]
    if path.is_file() and not fault(path.read_bytes()):
        return path
    remedy = "try again, or give a local copy with --data_dir"
    request = urllib.request.Request(url, headers={"User-Agent": "nmt_tf", "Accept": "*/*"})
    try:
        with urllib.request.urlopen(request, timeout=30) as response:
            content = response.read()
    except (OSError, http.client.HTTPException) as error:
        raise UserError(f"could not download {url} ({error})", remedy) from None
    if problem := fault(content):
        raise UserError(f"{url} arrived with {problem}", remedy)
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as scratch:
        scratch.write_bytes(content)
    return path
