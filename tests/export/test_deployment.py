"""What goes with an export to TF Serving, against the protos of the server's own package."""

import concurrent.futures
import json
import runpy
import shutil

import grpc
import pytest
import tensorflow as tf
import tensorflow_text  # noqa: F401  (registers the SentencePiece ops)
from google.protobuf import text_format
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2, prediction_service_pb2_grpc
from tensorflow_serving.config import model_server_config_pb2

import nmt_tf
from nmt_tf.config.search import MAX_ROW_BYTES, SearchConfig
from nmt_tf.export.model_card import model_card
from nmt_tf.runs.folder import RunFolder
from tests.support import ROOT, phrases, plain_session

SENTENCES = phrases("test", 40).sources


class StandIn(prediction_service_pb2_grpc.PredictionServiceServicer):
    """Answers as the server does, from a graph session."""

    def __init__(self, export):
        self.session = plain_session()
        with self.session.graph.as_default():
            self.signatures = dict(tf.compat.v1.saved_model.load(self.session, ["serve"], str(export)).signature_def)

    def Predict(self, request, context=None):
        signature = self.signatures[request.model_spec.signature_name]
        dtypes = {name: info.dtype for name, info in signature.inputs.items()}
        assert {name: tensor.dtype for name, tensor in request.inputs.items()} == dtypes
        feed = {signature.inputs[name].name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
        outputs = self.session.run({name: info.name for name, info in signature.outputs.items()}, feed)
        return predict_pb2.PredictResponse(outputs={name: tf.make_tensor_proto(x) for name, x in outputs.items()})


@pytest.fixture(scope="module")
def stand_in(export):
    stand_in = StandIn(export)
    yield stand_in
    stand_in.session.close()


@pytest.fixture(scope="module")
def over_grpc(stand_in):
    server = grpc.server(concurrent.futures.ThreadPoolExecutor(8))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(stand_in, server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    example = runpy.run_path(str(ROOT / "saved_models" / "grpc_example.py"))["translate"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_grpc_proxy", "127.0.0.1")
        yield lambda texts: example(address, texts)
    server.stop(0).wait()


def test_the_warm_up_file_runs_every_signature(export, stand_in):
    records = tf.data.TFRecordDataset(str(export / "assets.extra" / "tf_serving_warmup_requests"))
    requests = [prediction_log_pb2.PredictionLog.FromString(record.numpy()).predict_log.request for record in records]
    assert {request.model_spec.signature_name for request in requests} == {
        name for name in stand_in.signatures if not name.startswith("__")
    }
    for request in requests:
        assert stand_in.Predict(request).outputs["error"].string_val == [b""]


def test_eight_clients_at_once_get_what_the_python_api_gives(export, over_grpc):
    with concurrent.futures.ThreadPoolExecutor(8) as clients:
        replies = list(clients.map(over_grpc, [[sentence] for sentence in SENTENCES]))
    assert [translation for (translation,) in replies] == nmt_tf.load(export).translate(SENTENCES)


def test_the_grpc_example_reports_a_refused_row(over_grpc):
    with pytest.raises(ValueError, match="text 2: the text has over"):
        over_grpc(["", "a" * (MAX_ROW_BYTES + 1)])


def test_the_model_configuration_serves_what_the_quickstart_exports():
    text = (ROOT / "saved_models" / "models.config").read_text()
    (model,) = text_format.Parse(text, model_server_config_pb2.ModelServerConfig()).model_config_list.config
    flag = f"--export_dir={model.base_path.replace('/models/', 'saved_models/')}"
    assert flag in (ROOT / "pipelines" / "quickstart.flags").read_text().splitlines()


def test_the_card_describes_the_exported_weights(export, run_dir):
    card = (export / "assets.extra" / "model_card.md").read_text(encoding="utf-8")
    scores = json.loads((run_dir / "scores.json").read_text())
    bleu = scores[scores["selected"]]["bleu"]
    for fact in (
        "source language: fr",
        "synthetic",
        f"BLEU: {bleu:.2f}",
        "--width=48",
        f"tensorflow: {tf.__version__}",
    ):
        assert fact in card


def test_the_card_keeps_file_names_as_text_and_leaves_out_their_folders(run_dir, tmp_path):
    run = RunFolder(tmp_path)
    shutil.copy(run_dir / "scores.json", tmp_path)
    stored = json.loads((run_dir / "config.json").read_text())
    stored["options"] |= {"corpus": "", "train": "/clients/acme/a\n# <b>.tsv"}
    run.config_file.write_text(json.dumps(stored))
    card = model_card(run, [run.model_file("best")], SearchConfig(beam_size=9), 1, {})
    assert "\n    --train=a # <b>.tsv\n" in card and "--beam_size=9" in card and "acme" not in card
