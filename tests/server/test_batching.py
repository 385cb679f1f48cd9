"""The server's batcher, with a model that only records its calls."""

import asyncio
import random
import statistics
import threading
import time

import pytest

from nmt_tf.server.batching import MOST_ROWS, Batcher
from nmt_tf.server.pacing import Pace


class Recorder:
    def __init__(self):
        self.calls = []

    def call(self, signature, columns):
        text = columns["text"]
        self.calls.append((signature, list(text)))
        time.sleep(0.002)
        if "fails" in text:
            raise RuntimeError
        return [{"own": (id(self), signature, each)} for each in text]


def answers(requests):
    """To requests that all arrive at once."""

    async def send():
        batcher = Batcher(lambda rows: None)
        running = asyncio.create_task(batcher.run())
        calls = (batcher.call(model, signature, {"text": texts}) for model, signature, texts in requests)
        results = await asyncio.gather(*calls, return_exceptions=True)
        results.append(await batcher.call(requests[0][0], "last", {"text": ["a"]}))
        running.cancel()
        return results[:-1]

    return asyncio.run(send())


def test_each_request_gets_its_own_rows_from_its_own_model_and_signature():
    rng, models = random.Random(0), [Recorder(), Recorder()]
    requests = [
        (rng.choice(models), rng.choice("ab"), [f"{number} {row}" for row in range(rng.choice([0, 1, 1, 1, 5, 300]))])
        for number in range(100)
    ]
    assert answers(requests) == [[{"own": (id(model), own, text)} for text in texts] for model, own, texts in requests]
    assert max(len(texts) for model in models for _, texts in model.calls) == MOST_ROWS


def test_requests_that_wait_together_share_a_call():
    answers([(model := Recorder(), "a", ["0"]), *((model, "a", [str(number)]) for number in range(1, 32))])
    assert model.calls[:-1] == [("a", list(map(str, range(32))))]


def test_long_requests_take_turns_and_short_ones_go_first():
    model = Recorder()
    answers([*((model, "a", [name * 100] * 500) for name in "xy"), (model, "a", ["small"]), (model, "b", ["other"])])
    assert "".join(texts[0][0] for _, texts in model.calls[:-1]).startswith("soxyxy")


def test_a_short_request_is_answered_while_a_turn_is_still_running():
    has_begun, may_end = threading.Event(), threading.Event()

    class Held(Recorder):
        def call(self, signature, columns):
            if len(columns["text"][0]) > 500:
                has_begun.set()
                assert may_end.wait(30)
            return super().call(signature, columns)

    async def send():
        batcher, model = Batcher(lambda rows: None), Held()
        running = asyncio.create_task(batcher.run())
        long = asyncio.create_task(batcher.call(model, "a", {"text": ["x" * 900]}))
        await asyncio.to_thread(has_begun.wait)
        for text in ("one", "two"):
            assert await batcher.call(model, "a", {"text": [text]}) == [{"own": (id(model), "a", text)}]
        assert not long.done()
        may_end.set()
        await long
        running.cancel()

    asyncio.run(send())


@pytest.mark.parametrize(("fixed", "per_character"), [(0.01, 5e-5), (0.1, 1e-4), (0.002, 3e-5)])
def test_a_turn_comes_to_take_under_a_second_whatever_the_models_speed(fixed, per_character):
    pace, rng, turns = Pace(), random.Random(0), []
    for _ in range(200):
        turns.append((fixed + pace.characters * per_character) * rng.uniform(0.7, 1.4))
        pace.note_turn(int(pace.characters), turns[-1])
    assert statistics.median(turns) > 0.4 and statistics.quantiles(turns, n=20)[-1] < 1


def test_only_a_turn_that_was_full_or_too_slow_changes_the_size():
    pace = Pace()
    pace.note_turn(2000, 0.02)
    size = pace.characters
    pace.note_turn(100, 0.02)
    assert pace.characters == size > 5000
    pace.note_turn(1000, 1.0)  # of many tiny texts
    assert pace.characters < size / 2


def test_a_call_that_fails_does_not_stop_the_others():
    failed, answered = answers([(model := Recorder(), "a", ["fails"]), (model, "b", ["x"])])
    assert isinstance(failed, RuntimeError) and len(answered) == 1
