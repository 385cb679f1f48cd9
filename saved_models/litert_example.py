"""Greedy search with only an export's LiteRT file, as on a device. It needs ai-edge-litert and sentencepiece.

python litert_example.py EXPORT/assets.extra/litert "A dog runs."
"""

import json
import sys
from pathlib import Path

import numpy as np
import sentencepiece
from ai_edge_litert.interpreter import Interpreter

folder, text = Path(sys.argv[1]), sys.argv[2]
tokens = json.loads((folder / "tokens.json").read_text(encoding="utf-8"))
source_model, target_model = (sentencepiece.SentencePieceProcessor(f"{folder}/{x}.spm") for x in ("source", "target"))
ids = {piece: number for number, piece in enumerate(tokens["source_pieces"])}
source = [ids.get(piece, tokens["unknown"]) for piece in source_model.encode(text, out_type=str)]

interpreter = Interpreter(str(folder / "model.tflite"))
encode, decode, logits = map(interpreter.get_signature_runner, ("encode", "decode", "logits"))
carried = encode(source=np.array([[*source, tokens["end"]]], np.int32))
written = [tokens["start"]]
for position in range(3 * len(source) + 10):
    step = decode(tokens=np.array([written[-1:]], np.int32), position=np.array(position, np.int32), **carried)
    for name in step.keys() & carried.keys():
        carried[name] = np.concatenate([carried[name], step[name]], 2) if name.startswith("past_") else step[name]
    scores = logits(features=step["features"])["logits"][0]
    scores[tokens["never"]] = -np.inf
    if scores.argmax() == tokens["end"]:
        break
    written.append(int(scores.argmax()))
print(target_model.decode([tokens["target_pieces"][token] for token in written[1:]]))
