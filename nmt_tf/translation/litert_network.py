"""Running an export's int8 network a step at a time, for the searches of `search/hosted.py`.

Copying what attention has cached would take a third of a step. So the cache stays in the interpreter's own inputs. A
sentence's beams share it, new keys and values are written in place, and only the flags of what each beam may see are
reordered. A sentence that is done idles in its slot, until laying out the batch anew costs less than that.
"""

from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

_Arrays = dict[str, np.ndarray]
_LEAST_ROOM, _LEAST_STEPS = 32, 4  # in the cache, for further places and steps; attention reads the empty ones too
_IDLE_STEPS = 0.5  # for each live sentence, as many cost about what a new layout does


class LiteRtNetwork:
    """It holds one search at a time, which begins with `encode`."""

    def __init__(self, file: Path, threads: int) -> None:
        self._interpreter = Interpreter(str(file), num_threads=threads)
        decode = self._interpreter.get_signature_runner(
            "decode"
        )  # which `step` runs by itself, as a runner copies every input
        self._inputs = {name: details["index"] for name, details in decode.get_input_details().items()}
        self._outputs = {name: details["index"] for name, details in decode.get_output_details().items()}
        self._views = {name: self._interpreter.tensor(index) for name, index in self._inputs.items()}
        self._sources, self._states, self._pasts = (
            [name for name in self._inputs if name.startswith(kind)] for kind in ("source_", "state_", "past_")
        )
        self._results = [name for name in ("features", "attention", "origin") if name in self._outputs]
        self._encoded: _Arrays = {}
        self._slots = np.arange(0)  # of the sentences of the last step
        self._slot_count = self._idle_steps = self._filled = self._places = 0

    def encode(self, source: np.ndarray) -> np.ndarray:
        self._encoded = self._run("encode", source=source)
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
            self._views[name]()[:, :, self._filled : self._filled + beams] = self._output(name)
        self._filled += beams
        results = [self._output(name) for name in self._results]
        if len(self._slots) < self._slot_count:
            results = [own.reshape(self._slot_count, beams, -1)[self._slots] for own in results]
        return [results[0].reshape(tokens.size, -1), *results[1:]]

    def logits(self, features: np.ndarray) -> np.ndarray:
        return self._run("logits", features=features)["logits"]

    def output_rows(self, tokens: np.ndarray) -> list[np.ndarray]:
        rows = self._run("output_rows", tokens=tokens)
        return [rows["table"], rows["bias"]]

    def _run(self, signature: str, **inputs: np.ndarray) -> _Arrays:
        """No runner is kept, as the interpreter itself cannot be invoked while one exists."""
        return self._interpreter.get_signature_runner(signature)(**inputs)

    def _output(self, name: str) -> np.ndarray:
        return self._interpreter.get_tensor(self._outputs[name])

    def _begin(self, beams: int) -> None:
        inputs, self._encoded = self._encoded, {}
        inputs |= {name: np.repeat(inputs[name], beams, 0) for name in self._states}
        if self._pasts:
            inputs["past_visible"] = np.repeat(inputs["past_visible"], beams, 1)
        self._lay_out(inputs, len(inputs["source_0"]), beams)

    def _follow(self, parents: np.ndarray) -> None:
        """Give each beam its parent's state. `parents` is [sentences, beams]."""
        beams = parents.shape[1]
        slots = self._slots = self._slots[parents[:, 0] // beams]
        own_rows, parent_rows = (slots[:, None] * beams + each for each in (np.arange(beams), parents % beams))
        for name, state in [(name, self._output(name)) for name in self._states]:
            self._views[name]()[own_rows] = state[parent_rows]
        if self._pasts:
            visible = self._views["past_visible"]
            visible()[slots] = visible().reshape(-1, self._places)[parent_rows]
        self._idle_steps += self._slot_count - len(slots)
        is_full = self._pasts and self._filled + beams > self._places
        if is_full or self._idle_steps > _IDLE_STEPS * len(slots):
            inputs = {name: self._views[name]()[slots] for name in self._sources}
            inputs |= {name: self._views[name]()[own_rows.ravel()] for name in self._states}
            self._lay_out(inputs | self._visible_pasts(), len(slots), beams)

    def _visible_pasts(self) -> _Arrays:
        """Of the live sentences, and in the same order, so that sums stay the same. Most beams leave no descendant."""
        if not self._pasts:
            return {}
        is_seen = self._views["past_visible"]()[self._slots].any(1)
        kept = np.argsort(~is_seen, axis=1, kind="stable")[:, : is_seen.sum(1).max()]
        return {name: self._views[name]()[self._slots[:, None], :, kept].swapaxes(1, 2) for name in self._pasts}

    def _lay_out(self, inputs: _Arrays, sentences: int, beams: int) -> None:
        self._slots, self._slot_count, self._idle_steps = np.arange(sentences), sentences, 0
        self._filled = inputs["past_visible"].shape[2] if self._pasts else 0
        self._places = self._filled + max(_LEAST_ROOM, _LEAST_STEPS * beams)
        self._interpreter.resize_tensor_input(self._inputs["tokens"], [sentences, beams])
        for name, array in inputs.items():
            shape = [*array.shape[:2], self._places, *array.shape[3:]] if name in self._pasts else array.shape
            self._interpreter.resize_tensor_input(self._inputs[name], shape)
        self._interpreter.allocate_tensors()
        for name, array in inputs.items():
            if name in self._pasts:
                self._views[name]()[:, :, : self._filled] = array
                self._views[name]()[:, :, self._filled :] = 0
            else:
                self._views[name]()[...] = array
