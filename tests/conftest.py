import fcntl
import importlib
import os
import pickle
from pathlib import Path
from unittest import mock

import pytest

from tests.support import SMALL_MODEL, run_command, start_quick_tensorflow, without_export, without_text_validation

os.environ["CUDA_VISIBLE_DEVICES"] = ""  # exact resume and the tolerances are promises about CPUs
_users_environment = dict(os.environ)
start_quick_tensorflow()
importlib.import_module("tensorflow").zeros(1)  # its thread pools read the settings now, as a command's do
for name in os.environ.keys() - _users_environment.keys():  # commands under test must make their own settings
    del os.environ[name]


@pytest.hookimpl(tryfirst=True)  # before -m looks at the marks
def pytest_collection_modifyitems(items):
    """Whatever needs the trained model is slow. The slowest files go first, so that both processes end together."""
    for item in items:
        if "trained" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: item.path.parent.name not in ("models", "training"))


@pytest.fixture(scope="session")
def trained(tmp_path_factory, worker_id):
    """A small model that the train command taught the phrasebook: its run folder, and what the command printed."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent  # the first process that needs it trains for all
    run_dir, printed = shared / "trained" / "run", shared / "trained.pickle"
    flags = ["--max_steps=400", "--validate_every=100", "--average_last=2", "--learning_rate=0.015"]
    flags.append("--profile_steps=2")
    flags.append("--batch_tokens=1536")  # enough text that tests of its translations do not depend on luck
    with (shared / "trained.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not printed.exists():
            result = run_command("train", "--corpus=phrasebook", f"--run_dir={run_dir}", *SMALL_MODEL, *flags)
            printed.write_bytes(pickle.dumps(result))
    result = pickle.loads(printed.read_bytes())
    assert result.returncode == 0, result.stderr
    return run_dir, result


@pytest.fixture(scope="session")
def run_dir(trained):
    return trained[0]


@pytest.fixture(scope="session")
def export(run_dir):
    return run_dir / "export" / "1"


@pytest.fixture(scope="session", autouse=True)
def _plain_training():
    """Training must not depend on the machine's load or its processor. Glances are left to the `trained` fixture."""
    with (
        mock.patch("nmt_tf.training.devices._CPU_INFO", Path(os.devnull)),
        mock.patch("nmt_tf.training.stages._QUIET", 3600),
        mock.patch("nmt_tf.training.glances.samples_of", lambda *_: {}),
    ):
        yield


@pytest.fixture
def no_export():
    with without_export():
        yield


@pytest.fixture
def only_the_loop(no_export):
    with without_text_validation():
        yield
