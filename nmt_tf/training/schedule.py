"""The learning rate."""

from nmt_tf.config.training import TrainingConfig

# With both limits, steps decide the rate, so the run can be repeated. The clock lowers the rate only if time would
# otherwise run out with the rate still high, and only during this last share of the time.
_LAST_SHARE_OF_TIME = 0.3


def learning_rate(config: TrainingConfig, step: int, seconds: float) -> float:
    """The rate for `step`, counted from 1, after `seconds` of training."""
    warmup = max(1, config.warmup_steps)
    if config.max_steps:
        warmup = min(warmup, max(1, config.max_steps // 2))  # a short run should reach its peak too
    factor = min(1.0, step / warmup)
    if config.schedule == "inverse_sqrt" or (config.schedule == "auto" and not config.has_limit):
        factor = min(factor, (warmup / step) ** 0.5)
    elif config.schedule != "constant":
        if config.max_steps:
            factor = min(factor, (config.max_steps - step + 1) / (config.max_steps - warmup + 1))
        if config.max_minutes:
            time_left = 1 - seconds / (60 * config.max_minutes)
            factor = min(factor, time_left / _LAST_SHARE_OF_TIME if config.max_steps else time_left)
    return config.learning_rate * max(0.0, factor)
