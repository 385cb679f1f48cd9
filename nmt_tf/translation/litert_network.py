"""Running an export's int8 network a step at a time, for the searches of `search/hosted.py`.

What attention has cached is too large to copy at each step. So the cache stays in the interpreter's own inputs. A
sentence's beams share it, and only the flags of what each beam may see are reordered. New keys and values take the
places of those that no beam can see any more. A sentence that is done idles in its slot, until laying out the batch
anew costs less than that.
"""

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from nmt_tf.translation.litert_encoding import encode_by_length

_Arrays = dict[str, np.ndarray]
_ROOM = 16  # spare places in the cache; attention reads the empty ones too
_IDLE_STEPS = 0.5  # for each live sentence, as many cost about what a new layout does


class LiteRtNetwork:
    """It holds one search at a time, which begins with `encode`."""

    def __init__(self, content: bytes, threads: int) -> None:
        self._interpreter = Interpreter(model_content=content, num_threads=threads)
        decode = self._interpreter.get_signature_runner("decode")
        self._inputs = {name: details["index"] for name, details in decode.get_input_details().items()}
        self._outputs = {name: details["index"] for name, details in decode.get_output_details().items()}
        self._views = {name: self._interpreter.tensor(index) for name, index in self._inputs.items()}
        self._sources, self._states, self._pasts = (
            [name for name in self._inputs if name.startswith(kind)] for kind in ("source_", "state_", "past_")
        )
        self._results = [name for name in ("features", "attention", "origin") if name in self._outputs]
        self._width = decode.get_output_details()["features"]["shape"][-1]
        self._encoded: _Arrays = {}
        self._slots = np.arange(0)  # of the sentences of the last step
        self._free = np.arange(0)  # for each of their beams, the place of its next key and value
        self._slot_count = self._idle_steps = 0

    def pack_weights(self) -> None:
        """Now, and not at its first use."""
        self.logits(np.zeros((1, self._width), np.float32))

    def encode(self, source: np.ndarray) -> np.ndarray:
        self._encoded = encode_by_length(lambda rows: self._run("encode", source=rows), source)
        return np.arange(len(source), dtype=np.int32)

    def step(self, tokens: np.ndarray, position: np.ndarray, parents: np.ndarray) -> list[np.ndarray]:
        """`tokens` is [sentences, beams]. `parents` has, for each of them, the row of the last step that it goes on."""
        beams = tokens.shape[1]
        if self._encoded:
            self._begin(beams)
        else:
            self._follow(parents.reshape(tokens.shape))
        self._views["tokens"]()[self._slots] = tokens
        self._interpreter.set_tensor(self._inputs["position"], position)
        self._interpreter.invoke()
        for name in self._pasts:
            self._views[name]()[self._slots[:, None], :, self._free] = self._of_live(name).swapaxes(1, 2)
        features, *others = map(self._of_live, self._results)
        return [features.reshape(tokens.size, -1), *others]

    def step_to_logits(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """`logits` and then what `step` gives. Each call from the graph has a fixed cost."""
        results = self.step(*inputs)
        return [self.logits(results[0]), *results]

    def step_to_shortlist_logits(self, *inputs: np.ndarray) -> list[np.ndarray]:
        results = self.step(*inputs)
        return [self.shortlist_logits(results[0]), *results]

    def logits(self, features: np.ndarray) -> np.ndarray:
        return self._run("logits", features=features)["logits"]

    def shortlist_logits(self, features: np.ndarray) -> np.ndarray:
        return self._run("shortlist_logits", features=features)["logits"]

    def output_rows(self, tokens: np.ndarray) -> list[np.ndarray]:
        rows = self._run("output_rows", tokens=tokens)
        return [rows["table"], rows["bias"]]

    def _run(self, signature: str, **inputs: np.ndarray) -> _Arrays:
        """No runner is kept, as the interpreter itself cannot be invoked while one exists."""
        return self._interpreter.get_signature_runner(signature)(**inputs)

    def _output(self, name: str) -> np.ndarray:
        return self._interpreter.get_tensor(self._outputs[name])

    def _of_live(self, name: str) -> np.ndarray:
        """An output, without the sentences that idle."""
        output = self._output(name)
        if len(self._slots) == self._slot_count:
            return output
        return output.reshape(self._slot_count, -1, *output.shape[1:])[self._slots].reshape(-1, *output.shape[1:])

    def _find_free_places(self, visible: np.ndarray) -> bool:
        """Whether each beam got one. `visible` is [sentences, beams, places].

        They are the first, whatever the room, so that the order of a sum depends only on its own sentence.
        """
        is_taken, beams = visible.any(1), visible.shape[1]
        self._free = is_taken.argsort(1, kind="stable")[:, :beams]
        return is_taken.sum(1).max() + beams <= visible.shape[2]

    def _begin(self, beams: int) -> None:
        inputs, self._encoded = self._encoded, {}
        inputs |= {name: np.repeat(inputs[name], beams, 0) for name in self._states}
        if self._pasts:
            inputs["past_visible"] = np.repeat(inputs["past_visible"], beams, 1)
        self._lay_out(inputs, beams, more_places=beams + 2 * _ROOM)

    def _follow(self, parents: np.ndarray) -> None:
        """Give each beam its parent's state. `parents` is [sentences, beams]."""
        beams, more_places = parents.shape[1], 0
        slots = self._slots = self._slots[parents[:, 0] // beams]
        for name, state in [(name, self._output(name)) for name in self._states]:
            self._views[name]()[self._rows(np.arange(beams))] = state[self._rows(parents % beams)]
        if self._pasts:
            visible = self._views["past_visible"]()[slots[:, None], parents % beams]
            self._views["past_visible"]()[slots] = visible
            if not self._find_free_places(visible):
                more_places = beams + _ROOM
        self._idle_steps += self._slot_count - len(slots)
        if more_places or self._idle_steps > _IDLE_STEPS * len(slots):
            inputs = {name: self._views[name]()[slots] for name in (*self._sources, *self._pasts)}
            inputs |= {name: self._views[name]()[self._rows(np.arange(beams))] for name in self._states}
            self._lay_out(inputs, beams, more_places)

    def _rows(self, beams: np.ndarray) -> np.ndarray:
        """Where those beams of each live sentence are in a state."""
        return (self._slots[:, None] * beams.shape[-1] + beams).ravel()

    def _lay_out(self, inputs: _Arrays, beams: int, more_places: int) -> None:
        sentences = len(inputs["source_0"])
        self._slots, self._slot_count, self._idle_steps = np.arange(sentences), sentences, 0
        self._interpreter.resize_tensor_input(self._inputs["tokens"], [sentences, beams])
        for name, array in inputs.items():
            shape = list(array.shape)
            if name in self._pasts:
                shape[2] += more_places
            self._interpreter.resize_tensor_input(self._inputs[name], shape)
        self._interpreter.allocate_tensors()
        for name, array in inputs.items():
            if name in self._pasts:
                self._views[name]()[:, :, : array.shape[2]] = array
                self._views[name]()[:, :, array.shape[2] :] = 0
            else:
                self._views[name]()[...] = array
        if self._pasts:
            self._find_free_places(self._views["past_visible"]())
