import importlib
import os

import pytest

from nmt_tf.cli.process import start_tensorflow
from tests.support import SMALL_MODEL, run_command, without_export

os.environ["CUDA_VISIBLE_DEVICES"] = ""  # exact resume and the tolerances are promises about CPUs
_users_environment = dict(os.environ)
start_tensorflow()
importlib.import_module("tensorflow").zeros(1)  # its thread pools read the settings now, as a command's do
for name in os.environ.keys() - _users_environment.keys():  # commands under test must make their own settings
    del os.environ[name]


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A small model that the train command taught the phrasebook: its run folder, and what the command printed."""
    run_dir = tmp_path_factory.mktemp("trained") / "run"
    flags = ["--max_steps=400", "--validate_every=100", "--average_last=2", "--learning_rate=0.01"]
    result = run_command("train", "--corpus=phrasebook", f"--run_dir={run_dir}", *SMALL_MODEL, *flags)
    assert result.returncode == 0, result.stderr
    return run_dir, result


@pytest.fixture(scope="session")
def run_dir(trained):
    return trained[0]


@pytest.fixture(scope="session")
def export(run_dir):
    return run_dir / "export" / "1"


@pytest.fixture
def no_export():
    with without_export():
        yield
