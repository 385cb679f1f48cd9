"""Whether this machine has a GPU, and which precision "auto" means on it."""

import tensorflow as tf

from nmt_tf.config.training import TrainingConfig

_FIRST_WITH_BFLOAT16 = (8, 0)  # Ampere


def has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


def precision(config: TrainingConfig, fits_float16: bool = True) -> str:
    if config.precision != "auto":
        return config.precision
    if not has_gpu():
        return "float32"
    details = tf.config.experimental.get_device_details(tf.config.get_visible_devices("GPU")[0])
    if details.get("compute_capability", (0, 0)) >= _FIRST_WITH_BFLOAT16:
        return "mixed_bfloat16"
    return "mixed_float16" if fits_float16 else "float32"
