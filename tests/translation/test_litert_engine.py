"""The lanes of the int8 engine, and the report of its cost, with fakes for the graph and the network."""

import logging
import math
import threading
from unittest import mock

import pytest

from nmt_tf.corpus import phrasebook
from nmt_tf.corpus.memory import save_memory
from nmt_tf.runs.exports import LITERT_DIR, LITERT_NETWORK, MEMORY_FILE
from nmt_tf.runs.folder import RunFolder
from nmt_tf.translation import int8_cost, litert_engine
from tests.support import unpacked_run


def test_a_request_that_ends_early_leaves_no_lane_in_an_interpreter(tmp_path, monkeypatch):
    has_begun, has_left, steps = threading.Event(), threading.Event(), []

    def run(outputs, feeds):
        if list(feeds["text"]) == [b"interrupted"]:
            has_begun.wait(10)
            raise KeyboardInterrupt
        has_begun.set()
        try:
            while len(steps) < 1000 and not has_left.wait(0.01):
                steps.append(graph.call_args.args[1]["step_to_logits"]())
        finally:
            has_left.set()

    graph = mock.Mock(return_value=mock.Mock(run=run))
    monkeypatch.setattr(litert_engine, "HostedGraph", graph)
    monkeypatch.setattr(litert_engine, "LiteRtNetwork", mock.Mock())
    monkeypatch.setattr(litert_engine, "usable_cores", lambda: 2)
    monkeypatch.setattr(litert_engine, "_has_greeted", threading.Event())
    (tmp_path / LITERT_NETWORK).write_bytes(b"weights")
    with pytest.raises(KeyboardInterrupt):
        litert_engine.LiteRtEngine(tmp_path).run({}, {"text": [b"interrupted", b"searching"]}, True)
    assert has_left.is_set() and len(steps) < 1000


@pytest.mark.parametrize(("held_share", "figure"), [(0.25, "BLEU 0.00"), (1, "perplexity of 4.000, against 2.000")])
def test_the_memory_does_not_hide_what_int8_costs(held_share, figure, tmp_path, monkeypatch, caplog):
    valid = phrasebook.read_split("valid", "fr", "en", "")
    references, memory = dict(valid), type(valid).of(list(valid)[: int(held_share * len(valid))])

    def translator(engine):
        def translations(texts):
            return [references[text] if engine == "tensorflow" or text in memory.sources else "?" for text in texts]

        row = {"log_prob": -3 * math.log(2 if engine == "tensorflow" else 4), "tokens": 3}
        return mock.Mock(translations=translations, in_batches=lambda *_: [row] * 5)

    monkeypatch.setattr(int8_cost, "ExportModel", lambda export, search, engine: engine)
    monkeypatch.setattr(int8_cost, "Translator", translator)
    monkeypatch.setattr(int8_cost, "load_corpus", lambda *_, **__: mock.Mock(valid=valid))
    (tmp_path / LITERT_DIR).mkdir(parents=True)
    (tmp_path / LITERT_DIR / LITERT_NETWORK).write_bytes(b"weights")
    save_memory(memory, tmp_path / MEMORY_FILE)
    with caplog.at_level(logging.INFO, "nmt_tf"):
        int8_cost.report_int8_cost(RunFolder(unpacked_run("format_1_rnn", tmp_path)), tmp_path)
    assert figure in caplog.text and "loses much in int8" in caplog.text
