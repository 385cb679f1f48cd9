"""The server's batcher, with a model that only records its calls."""

import asyncio
import random
import statistics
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
    answers([*((model, "a", [name * 100] * 100) for name in "xy"), (model, "a", ["small"]), (model, "b", ["other"])])
    assert "".join(texts[0][0] for _, texts in model.calls[:-1]) == "soxyxyxyxy"


@pytest.mark.parametrize(("fixed", "per_character"), [(0.01, 5e-5), (0.3, 1e-3), (0.002, 3e-5)])
def test_a_turn_comes_to_take_as_long_as_a_few_lone_sentences_whatever_the_models_speed(fixed, per_character):
    pace, lone = Pace(), fixed + 60 * per_character
    for seconds in (100 * lone, lone, lone):  # one call was held up
        pace.note_lone_text(60, seconds)
    rng, turns = random.Random(0), []
    for _ in range(200):
        turns.append((fixed + pace.characters * per_character) * rng.uniform(0.6, 1.6))
        pace.note_turn(int(pace.characters), turns[-1])
    assert statistics.median(turns) > 4 * lone and statistics.quantiles(turns, n=20)[-1] < 8 * lone


def test_only_a_turn_that_was_full_or_too_slow_changes_the_size():
    pace, size = Pace(), Pace().characters
    pace.note_lone_text(60, 0.01)
    for characters, seconds in ((100, 0.02), (0, 1.0)):
        pace.note_turn(characters, seconds)
    assert pace.characters == size
    pace.note_turn(1000, 0.2)  # of many tiny texts
    assert pace.characters < 1000


def test_a_call_that_fails_does_not_stop_the_others():
    failed, answered = answers([(model := Recorder(), "a", ["fails"]), (model, "b", ["x"])])
    assert isinstance(failed, RuntimeError) and len(answered) == 1
