"""Whether this machine has a GPU, and which precision "auto" means on it."""

import collections
import logging
import os
from pathlib import Path

import tensorflow as tf

from nmt_tf.config.training import TrainingConfig, usable_cores

_log = logging.getLogger(__name__)
_NVIDIA_DRIVERS = (Path("/proc/driver/nvidia/version"), Path("/usr/lib/wsl/lib/libcuda.so.1"))
_CPU_INFO = Path("/proc/cpuinfo")
_FIRST_WITH_BFLOAT16 = (8, 0)  # Ampere


def has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


def introduce() -> None:
    """Log what training runs on, and warn if that is a CPU only because TensorFlow cannot use the GPU."""
    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    counts = collections.Counter(each.get("device_name", "GPU") for each in details)
    gpus = ", ".join(f"{count} x {name}" for name, count in counts.items())
    _log.info(f"Device: {gpus or f'the CPU, with {usable_cores()} core(s)'}.")
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or tf.config.list_physical_devices("GPU")
    if not is_hidden and any(map(Path.exists, _NVIDIA_DRIVERS)):
        _log.warning(
            'There is an NVIDIA driver, but TensorFlow finds no GPU. Run: pip install "nmt_tf[gpu]". '
            "If that does not help, TF_CPP_MIN_LOG_LEVEL=0 shows the cause."
        )


def precision(config: TrainingConfig, fits_float16: bool = True) -> str:
    if config.precision not in ("auto", "prefer_bfloat16"):
        return config.precision
    if not has_gpu():
        return "mixed_bfloat16" if config.precision == "prefer_bfloat16" and _cpu_has_bfloat16() else "float32"
    details = tf.config.experimental.get_device_details(tf.config.get_visible_devices("GPU")[0])
    if details.get("compute_capability", (0, 0)) >= _FIRST_WITH_BFLOAT16:
        return "mixed_bfloat16"
    return "mixed_float16" if fits_float16 else "float32"


def _cpu_has_bfloat16() -> bool:
    return _CPU_INFO.exists() and "avx512_bf16" in _CPU_INFO.read_text().split()  # processors with AMX have it too
