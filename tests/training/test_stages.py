import logging
import time

from nmt_tf.training import stages


def test_only_a_stage_that_lasts_is_named_and_that_while_it_runs(caplog, monkeypatch):
    with caplog.at_level(logging.INFO, "nmt_tf"):
        with stages.stage("Quick"):
            pass
        monkeypatch.setattr(stages, "_QUIET", 0)
        with stages.stage("Slow"):
            deadline = time.monotonic() + 30
            while not caplog.messages and time.monotonic() < deadline:
                time.sleep(0.001)
            assert caplog.messages == ["Slow..."]
