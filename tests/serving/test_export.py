"""The export as TF Serving runs it: in a graph session, far from its run folder."""

import random
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import nmt_tf
from nmt_tf.serving.text import MAX_ROW_BYTES
from tests.support import CHECKER, call_command, phrases

SENTENCES = phrases("test", 150).sources


@pytest.fixture(scope="module")
def moved(run_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("moved")
    shutil.copytree(run_dir, folder / "run")
    assert call_command("export", f"--run_dir={folder / 'run'}") == 0
    (folder / "run" / "export" / "2").rename(folder / "7")
    shutil.rmtree(folder / "run")
    return folder / "7"


@pytest.fixture(scope="module")
def serve(moved):
    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], str(moved)).signature_def

    def call(name, text, seed=None, temperature=None):
        signature = signatures[name]
        inputs = {"text": text, "seed": seed or [0] * len(text), "temperature": temperature or [1.0] * len(text)}
        feed = {info.name: inputs[key] for key, info in signature.inputs.items()}
        outputs = session.run({key: info.name for key, info in signature.outputs.items()}, feed)
        return {key: [x.decode() for x in column] if key != "confidence" else column for key, column in outputs.items()}

    yield call
    session.close()


def test_the_export_translates_as_the_run_folder_does(serve, run_dir):
    translator = nmt_tf.load(run_dir)
    assert serve("serving_default", SENTENCES)["translation"] == translator.translate(SENTENCES)
    sampled = serve("sample", SENTENCES, seed=list(range(5, 155)))["translation"]
    assert sampled == translator.sample(SENTENCES, seed=5, batch_size=40)


@pytest.mark.parametrize("name", ["serving_default", "greedy", "sample"])
def test_a_sentence_translates_the_same_alone_padded_and_in_any_batch(serve, name):
    whole = serve(name, SENTENCES)
    rng = random.Random(0)
    for count in (1, 1, 1, 2, 7, 70):
        for padding in ([], [" ".join(SENTENCES[:8])] * 2):
            rows = rng.sample(range(len(SENTENCES)), count)
            part = serve(name, [SENTENCES[row] for row in rows] + padding)
            assert part["translation"][:count] == [whole["translation"][row] for row in rows]
            if name != "sample":
                np.testing.assert_allclose(part["confidence"][:count], whole["confidence"][rows], atol=1e-4)


@pytest.mark.parametrize("name", ["serving_default", "greedy", "sample"])
def test_no_row_fails_the_batch(serve, name):
    good = SENTENCES[0].encode()
    rows = [b"", b" \t\xc2\xa0", b"a" * (MAX_ROW_BYTES + 1), b"\xff\xfe", b"a\0b", "🙂".encode(), b"x" * 2000, good]
    outputs = serve(name, rows)
    assert outputs["translation"][:3] == ["", "", ""]
    assert [bool(error) for error in outputs["error"]] == [False, False, True] + [False] * 5
    assert outputs["translation"][-1] == serve(name, [good])["translation"][0]
    assert all(0 <= confidence <= 1 for confidence in outputs.get("confidence", []))
    assert serve(name, [""])["translation"] == [""]
    assert serve(name, [])["translation"] == []


def test_seed_and_temperature_belong_to_their_row(serve):
    text, seeds = [SENTENCES[0]] * 20, list(range(20))
    assert len(set(serve("sample", text, seeds, [1.5] * 20)["translation"])) > 5
    outputs = serve("sample", text[:4], seeds[:4], [0.0, -1.0, float("nan"), float("inf")])
    assert outputs["translation"][0] == serve("greedy", text[:1])["translation"][0]
    assert [bool(error) for error in outputs["error"]] == [False, True, True, False]


def test_the_graph_has_no_op_that_the_server_lacks(moved):
    (graph,) = SavedModel.FromString((moved / "saved_model.pb").read_bytes()).meta_graphs
    ops = {op.name for op in graph.meta_info_def.stripped_op_list.op}
    assert "SentencepieceTokenizeOp" in ops
    assert not [op for op in ops if op.startswith("Xla") or "PyFunc" in op]
    assert not any(function.attr["_XlaMustCompile"].b for function in graph.graph_def.library.function)


@pytest.mark.skipif(not CHECKER.is_file(), reason="needs ../shared/tools/check_servable.py")
def test_the_export_meets_tf_servings_contract(moved):
    result = subprocess.run([sys.executable, CHECKER, moved], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_the_python_api_refuses_what_it_cannot_do(moved):
    with pytest.raises(nmt_tf.UserError, match="--beam_size=8 cannot be honoured"):
        nmt_tf.load(moved, beam_size=8)
    translator = nmt_tf.load(moved.parent, beam_size=1)
    with pytest.raises(TypeError, match="list of strings"):
        translator.translate("Où est le sac ?")
    with pytest.raises(nmt_tf.UserError, match="text 2: the text has over"):
        translator.translate(["", "a" * (MAX_ROW_BYTES + 1)])
