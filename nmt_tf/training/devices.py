"""Whether this machine has a GPU, and which precision "auto" means on it."""

import collections
import logging
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from nmt_tf.config.models import ModelConfig
from nmt_tf.config.training import TrainingConfig, usable_cores

_log = logging.getLogger(__name__)
_NVIDIA_DRIVERS = (Path("/proc/driver/nvidia/version"), Path("/usr/lib/wsl/lib/libcuda.so.1"))
_CPU_INFO = Path("/proc/cpuinfo")
_FIRST_WITH_BFLOAT16 = (8, 0)  # Ampere


def has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


def introduce() -> None:
    """Log what training runs on, and warn if that is a CPU only because TensorFlow cannot use the GPU."""
    counts = collections.Counter(each.get("device_name", "GPU") for each in _gpus())
    gpus = ", ".join(f"{count} x {name}" for name, count in counts.items())
    _log.info(f"Device: {gpus or f'the CPU, with {usable_cores()} core(s)'}.")
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or tf.config.list_physical_devices("GPU")
    if not is_hidden and any(map(Path.exists, _NVIDIA_DRIVERS)):
        _log.warning(
            'There is an NVIDIA driver, but TensorFlow finds no GPU. Run: pip install "nmt_tf[gpu]". '
            "If that does not help, TF_CPP_MIN_LOG_LEVEL=0 shows the cause."
        )


def precision(config: TrainingConfig, model: ModelConfig, exchange: Callable[..., np.ndarray]) -> str:
    """What suits the devices of all workers, which `exchange` numbers as `Replicas` does.

    A run stores only the flag, and its checkpoints are float32. So it chooses anew wherever it is resumed.
    """
    if config.precision not in ("auto", "prefer_bfloat16"):
        return config.precision
    if has_gpu():
        suits_bfloat16 = all(each.get("compute_capability", (0, 0)) >= _FIRST_WITH_BFLOAT16 for each in _gpus())
    else:
        gains = model.GAINS_FROM_BFLOAT16_ON_CPU and not config.xla
        suits_bfloat16 = (gains or config.precision == "prefer_bfloat16") and _cpu_has_bfloat16()
    all_suit_bfloat16, all_have_gpus = exchange(suits_bfloat16, has_gpu()).min(0)
    if all_suit_bfloat16:
        return "mixed_bfloat16"
    return "mixed_float16" if all_have_gpus and model.FITS_FLOAT16 else "float32"


def _gpus() -> list[dict[str, Any]]:
    return list(map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU")))


def _cpu_has_bfloat16() -> bool:
    """Only oneDNN's kernels use those instructions, and without them bfloat16 is many times slower than float32."""
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA", "ALL").upper()
    if os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "0" or not re.search("ALL|DEFAULT|BF16|FP16|AMX|AVX10", limit):
        return False
    return _CPU_INFO.exists() and "avx512_bf16" in _CPU_INFO.read_text().split()  # processors with AMX have it too
