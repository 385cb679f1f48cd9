"""Each system's own training command on the workload. All give target tokens a second, without padding."""

import json
import re
import statistics
import sys
from collections.abc import Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.processes import PEER_SCRIPTS, Finished, as_flags, peer_python, run
from benchmarks.workload import DECODING_STEPS, LOG_EVERY, VOCAB_SIZE, Workload
from nmt_tf.config.training import TrainingConfig, usable_cores

_SMOOTHING = TrainingConfig().label_smoothing
Settings = Mapping[str, str]


class Measure(NamedTuple):
    speed: float
    peak_gb: float


def nmt_tf_command(workload: Workload, folder: Path, **flags: object) -> list[str]:
    files = {"train_source": "source", "train_target": "target", "valid_source": "few_source"}
    values = {
        "preset": "tiny",  # with Adam, as the peers have, however short the run
        **workload.model_options,
        **{flag: workload.folder / f"{name}.txt" for flag, name in (files | {"valid_target": "few_target"}).items()},
        "run_dir": folder,
        "vocab_size": VOCAB_SIZE,
        "precision": "float32",
        "batch_tokens": workload.shape.batch_tokens,
        "max_steps": workload.shape.steps,
        "min_output_length": DECODING_STEPS - 1,  # the last step gives the end token
        "max_output_length": DECODING_STEPS - 1,
    }
    return [sys.executable, "-m", "nmt_tf.train", *as_flags(values | flags)]


def train_nmt_tf(workload: Workload, folder: Path, settings: Settings, **flags: object) -> Measure:
    finished = run(nmt_tf_command(workload, folder, **flags), settings, until="Exporting.")
    with ProcessPoolExecutor(1) as apart:  # importing TensorFlow here would inflate every later child's peak memory
        return _measure(workload, finished, apart.submit(_logged_speeds, folder).result())


def _logged_speeds(run_dir: Path) -> list[tuple[int, float]]:
    from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

    (events,) = (run_dir / "tensorboard" / "train").iterdir()
    return [
        (event.step, memoryview(value.tensor.tensor_content).cast("f")[0])
        for event in EventFileLoader(str(events)).Load()
        for value in event.summary.value
        if value.tag == "tokens_per_second"
    ]


def opennmt_command(workload: Workload, folder: Path, config: dict[str, Any], *arguments: str) -> list[str | Path]:
    """The command that runs OpenNMT-tf. `config` overrides the settings of its own recipe."""
    vocabulary = str(workload.folder / "opennmt.vocabulary")
    data = {
        "train_features_file": str(workload.folder / "source.pieces"),
        "train_labels_file": str(workload.folder / "target.pieces"),
        "source_vocabulary": vocabulary,
        "target_vocabulary": vocabulary,
    }
    (folder / "config.yml").write_text(json.dumps({"model_dir": str(folder / "model"), "data": data, **config}))
    main = ["-m", "opennmt.bin.main", f"--model={PEER_SCRIPTS / 'opennmt_model.py'}", "--auto_config"]
    shape = f"BENCHMARK_SHAPE={json.dumps(workload.model_options)}"
    python = peer_python("opennmt_tf", workload.folder)
    return ["env", shape, python, *main, "--config", folder / "config.yml", "--seed=1", *arguments]


def opennmt_config(workload: Workload, steps: int, beams: int = 4) -> dict[str, Any]:
    lengths = {"minimum_decoding_length": DECODING_STEPS, "maximum_decoding_length": DECODING_STEPS}
    return {
        "params": {"label_smoothing": _SMOOTHING, "beam_width": beams, **lengths},
        "train": {
            "batch_size": workload.shape.batch_tokens,
            "batch_type": "tokens",
            "effective_batch_size": None,
            "max_step": steps,
            "save_summary_steps": LOG_EVERY,
            "average_last_checkpoints": 0,
        },
    }


def train_opennmt(workload: Workload, folder: Path, settings: Settings) -> Measure:
    config = opennmt_config(workload, workload.shape.steps)
    finished = run(opennmt_command(workload, folder, config, "train"), settings)
    return _measure(workload, finished, re.findall(r"Step = (\d+) ;.* (\d+) target\)", finished.log))


def marian_training(workload: Workload, folder: Path, *arguments: str) -> list[str | Path]:
    config, data = workload.shape.config, workload.folder
    flags = f"""
        --type transformer --dim-emb {config.width} --enc-depth {config.encoder_layers}
        --dec-depth {config.decoder_layers} --transformer-heads {config.heads} --transformer-dim-ffn {config.ffn_width}
        --transformer-ffn-activation relu --transformer-preprocess n --transformer-postprocess da
        --transformer-postprocess-top n --tied-embeddings-all --transformer-dropout {config.dropout}
        --label-smoothing {_SMOOTHING} --mini-batch-words {workload.shape.batch_tokens}
        --maxi-batch 1000 --sync-sgd --max-length 100 --cost-type ce-sum --disp-label-counts --disp-freq {LOG_EVERY}
        --after {workload.shape.steps}u --seed 1 --cpu-threads {0 if workload.on_gpu else usable_cores()}
    """.split()
    files = ["--model", folder / "model.npz", "--train-sets", data / "source.pieces", data / "target.pieces"]
    files += ["--vocabs", *[data / "marian.vocabulary"] * 2]
    return [peer_python("marian", data).with_name("pymarian"), "train", *flags, *map(str, files), *arguments]


def train_marian(workload: Workload, folder: Path, settings: Settings) -> Measure:
    finished = run(marian_training(workload, folder), settings)
    lines = re.findall(r"Up\. (\d+) .* \* ([\d,]+) @.*Time ([\d.]+)s", finished.log)
    readings = ((step, int(tokens.replace(",", "")) / float(seconds)) for step, tokens, seconds in lines)
    return _measure(workload, finished, readings)


def train_sockeye(workload: Workload, folder: Path, settings: Settings) -> Measure:
    config, data = workload.shape.config, workload.folder
    files = {"source": "source", "target": "target", "validation-source": "few_source"}
    flags = {
        **{flag: data / f"{name}.pieces" for flag, name in (files | {"validation-target": "few_target"}).items()},
        **dict.fromkeys(("source-vocab", "target-vocab"), data / "sockeye.json"),
        "output": folder / "model",
        "num-layers": f"{config.encoder_layers}:{config.decoder_layers}",
        "transformer-model-size": config.width,
        "transformer-attention-heads": config.heads,
        "transformer-feed-forward-num-hidden": config.ffn_width,
        **dict.fromkeys(("transformer-dropout-prepost", "embed-dropout"), config.dropout),
        **dict.fromkeys(("transformer-dropout-attention", "transformer-dropout-act"), 0),
        "label-smoothing": _SMOOTHING,
        "batch-size": workload.shape.batch_tokens,
        "max-updates": workload.shape.steps,
        "decode-and-evaluate": 0,
    }
    arguments = [str(LOG_EVERY), *as_flags(flags), "--shared-vocab", *["--use-cpu"] * (not workload.on_gpu)]
    finished = run([peer_python("sockeye", data), PEER_SCRIPTS / "sockeye_timed.py", *arguments], settings)
    return _measure(workload, finished, re.findall(r"step (\d+): ([\d.]+) target tokens/s", finished.log))


def _measure(workload: Workload, finished: Finished, readings: Iterable[tuple[Any, Any]]) -> Measure:
    speeds = [float(speed) for step, speed in readings if int(step) > workload.shape.untimed_steps]
    return Measure(statistics.harmonic_mean(speeds), finished.peak_gb)
