"""What several test files need."""

import contextlib
import importlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from nmt_tf.corpus import phrasebook
from nmt_tf.process import start_tensorflow, tune_process
from nmt_tf.translation.model import rows_of

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
SMALL_MODEL = [
    "--encoder_layers=1",
    "--decoder_layers=1",
    "--width=48",
    "--ffn_width=64",
    "--dropout=0.05",
    "--vocab_size=600",
    "--batch_tokens=512",
    "--warmup_steps=40",
    "--shards=2",
    "--precision=float32",  # on any processor
]
# For tests of the training loop itself: the graph that validates under this policy is traced in half the time.
PLAIN_TEXT = "--text_policy=strip_spans"


def command_line(name, *flags):
    return [sys.executable, "-m", f"nmt_tf.{name}", *map(str, flags)]


def start_quick_tensorflow():
    """As a command starts it, but without optimising graphs, which takes a test longer than running them does.

    The `trained` fixture, the tests that use `run_command`, and the serving check of a whole export do optimise.
    """
    tune_process()
    start_tensorflow()
    tf = importlib.import_module("tensorflow")
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    tf.debugging.disable_traceback_filtering()


def quick_command_line(name, *flags):
    """A command in a process of its own that computes as the tests' process does.

    It validates by the weights alone, and exports one signature.
    """
    return [sys.executable, "-m", "tests.support", name, *map(str, flags)]


def run_command(name, *flags, stdin=b""):
    """In a process of its own, as a user runs it. Line ends in the output are left as they are."""
    result = subprocess.run(command_line(name, *flags), input=stdin, capture_output=True, cwd=ROOT, timeout=600)
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    return result


def call_command(name, *flags):
    """In this process, which saves loading TensorFlow. Gives the exit status."""
    return importlib.import_module(f"nmt_tf.cli.{name}").COMMAND.run(list(map(str, flags)))


@contextlib.contextmanager
def without_export():
    """Most of a short run's time goes to its export."""
    with (
        mock.patch("nmt_tf.export.saved_model.export_after_training", return_value=ROOT / "no_export"),
        mock.patch("nmt_tf.training.job.score_export", return_value={}),
    ):
        yield


@contextlib.contextmanager
def exporting_only(*names):
    """Each further signature takes an export a second to trace."""
    from nmt_tf.export import saved_model

    def save_module(module, *others, save=saved_model.save_module):
        functions = {name: own for name, own in module.signature_functions().items() if name in names}
        with mock.patch.object(type(module), "signature_functions", lambda _: functions):
            save(module, *others)

    with mock.patch.object(saved_model, "save_module", save_module):
        yield


class WeightsValidator:
    """For tests of the training loop, which it spares tracing a search. Its figures follow from the weights alone."""

    def __init__(self, run, config, pairs, model, samples):
        self._metrics, self._model = config.task.metrics, model

    def measure(self):
        return dict.fromkeys(self._metrics, float(sum(np.abs(weight).mean() for weight in self._model.get_weights())))

    def calibrate(self):
        return {}

    def glance(self, count):
        return {}

    def show(self, summaries, step):
        pass


def without_text_validation():
    return mock.patch("nmt_tf.training.validation.TextValidator", WeightsValidator)


class Signatures:
    """Calls the signatures of a module that no run folder holds."""

    def __init__(self, functions):
        self._functions = functions

    def call(self, signature, columns):
        import tensorflow as tf

        types = {"seed": tf.int64, "temperature": tf.float32}
        inputs = {name: tf.constant(list(column), types.get(name, tf.string)) for name, column in columns.items()}
        return rows_of({name: tensor.numpy() for name, tensor in self._functions[signature](**inputs).items()})


def plain_session():
    """A graph session that does not spend seconds on optimising each signature."""
    import tensorflow as tf

    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.do_function_inlining = True  # or each function is optimised all the same
    config.graph_options.place_pruned_graph = True
    return tf.compat.v1.Session(graph=tf.Graph(), config=config)


def opened_in_browser(page, profile):
    """The page as Chromium holds it, which must have written nothing to its console."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
    flags = ["--headless", "--disable-gpu", f"--user-data-dir={profile}", *quiet]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = ["chromium", *flags, "--enable-logging=stderr", "--dump-dom", page.as_uri()]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert "CONSOLE" not in result.stderr
    return result.stdout


def wait_for(process, has_happened):
    deadline = time.monotonic() + 300
    while not has_happened():
        assert process.poll() is None and time.monotonic() < deadline, "the moment never came"
        time.sleep(0.001)


def phrases(split, count=None):
    pairs = phrasebook.read_split(split, "fr", "en", "")
    return type(pairs)(pairs.sources[:count], pairs.targets[:count])


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def small_corpus_flags(folder):
    """Few enough pairs that a short run crosses several epochs."""
    train, valid = (
        write_lines(folder / f"{split}.tsv", map("\t".join, phrases(split, count)))
        for split, count in (("train", 200), ("valid", 8))
    )
    return [f"--train={train}", f"--valid={valid}"]


def unpacked_run(archive, folder):
    """A run of tests/stored. Its weights are the same on every machine, which a newly trained run's are not."""
    shutil.unpack_archive(ROOT / "tests" / "stored" / f"{archive}.tar.xz", folder, filter="data")
    return folder / "run"


def snapshot(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def last_checkpoint(run_dir):
    """Its arrays, and its progress."""
    with np.load(max((run_dir / "checkpoints").glob("step-*.npz"))) as archive:
        arrays = dict(archive)
    return arrays, json.loads(str(arrays.pop("progress")))


def taught_pairs(run_dir):
    """What a student's teacher wrote."""
    return list(map(json.loads, (run_dir / "distillation" / "train.jsonl").read_text(encoding="utf-8").splitlines()))


def read_events(run_dir):
    """For each TensorBoard run and tag, as in "train/loss", its values by step."""
    from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

    events = {}
    for file in sorted(run_dir.glob("tensorboard/*/*tfevents*")):
        for event in EventFileLoader(str(file)).Load():
            for value in event.summary.value:
                events.setdefault(f"{file.parent.name}/{value.tag}", {})[event.step] = value
    return events


def read_scalars(run_dir, tag):
    import tensorflow as tf

    return {step: float(tf.make_ndarray(value.tensor)) for step, value in read_events(run_dir)[tag].items()}


SPANS = [
    *("<b>", "</b>", "<br/>", '<a title="1 > 0" href="x">', "<!-- a <b> note -->", "<1>", "<script>a = b</script>"),
    *("&amp;", "&#233;", "{name}", "{0:.2f}", "{{ user.name }}", "${x}", "%s", "%1$d", "%(name)s", "%.2f", "%%"),
    *("%-.*s", "%*d", "%(name)r", "%<PRIu64>", "{0: >5}"),
    *("https://a.org/b_(c)?d=1&e=2#f", "www.a.org", "ann.lee+x@mail.a.org", "mailto:o'neil@a.org"),
    *("o'neil@a.org", "s3://a/b", "https://a.org/北京/b", "<ann@a.org>", "🙂", "👩🏽‍🚀", "🇩🇪", "❤️", "1️⃣"),
]
SOFTWARE_SPANS = [
    *("%1", "%L2", "$1", "$(ARG1)", "$USER", "%'d", "%PRODUCTNAME", ":name", "%{who}", "__count__", "%@", "%2$s"),
    *("{0,number,integer}", "{0:dd MMM yyyy}", "{0,-10}", "#{name}", "{% now %}", "%(name)s", "%<PRIu64>"),
    *("%H:%M:%S", "%-d/%m/%Y"),
]


if __name__ == "__main__":
    start_quick_tensorflow()
    with exporting_only("serving_default"), without_text_validation():
        sys.exit(call_command(*sys.argv[1:]))
