"""Running a command in a measured process, and installing a peer (another toolkit) in its own environment."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from nmt_tf.errors import UserError

PEER_SCRIPTS = Path(__file__).parent / "peers"
PROCESS_SETTINGS = {  # what our commands set for themselves
    "TF_ENABLE_ONEDNN_OPTS": "1",
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "16384",
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1),
    "MALLOC_TOP_PAD_": str(2**28),
}
_PACKAGES = {
    # Its tensorflow-hub needs pkg_resources.
    "opennmt_tf": ["OpenNMT-tf[tensorflow]==2.32.0", "numpy<2", "setuptools<81"],
    "marian": ["pymarian==1.12.42"],
    "sockeye": ["sockeye==3.1.34"],
    "ctranslate2": ["ctranslate2==4.9.4"],
    "transformers": ["torch==2.13.0", "transformers==5.27.1", "sentencepiece", "protobuf"],
    "eflomal": ["eflomal==2.0.0"],
}


class Finished(NamedTuple):
    log: str  # stdout and stderr together
    peak_gb: float


def peer_python(name: str, work_dir: Path) -> Path:
    python, installed = work_dir / name / "bin" / "python", work_dir / name / "installed"
    if not installed.exists():
        run([sys.executable, "-m", "venv", work_dir / name])
        run([python, "-m", "pip", "install", *_PACKAGES[name]])
        installed.touch()
    return python


def as_flags(values: Mapping[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items()]


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def run(command: Sequence[str | Path], settings: Mapping[str, str] | None = None, until: str = "") -> Finished:
    """Run `command`. If `until` is given, stop it at the first output line with that text."""
    environment, lines, is_stopped = {**os.environ, **(settings or {})}, [], False
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as job:
        for line in job.stdout or ():
            lines.append(line)
            if until and until in line:
                os.kill(job.pid, signal.SIGKILL)
                is_stopped = True
                break
        _, status, usage = os.wait4(job.pid, 0)
    if status and not is_stopped:
        print("".join(lines), file=sys.stderr)
        raise UserError(f"this failed, with the output above: {' '.join(map(str, command))}")
    return Finished("".join(lines), usage.ru_maxrss * 1024 / 1e9)
