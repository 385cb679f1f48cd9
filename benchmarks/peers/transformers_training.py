"""Fine-tuning in `transformers` on PyTorch: python transformers_training.py REQUEST.json. Prints each step's time.

By default, as in `Seq2SeqTrainer`, a step has 8 random pairs and trains all weights. When tuned, as in nmt_tf, batches
are cut by tokens from pairs sorted by length, and the embeddings are frozen.
"""

import json
import random
import sys
import time
from pathlib import Path
from typing import Any

import torch
import transformers

Pair = tuple[list[int], list[int]]
_USUAL_PAIRS = 8


def _random_batches(pairs: list[Pair]) -> list[list[Pair]]:
    pairs = random.Random(1).sample(pairs, len(pairs))
    return [pairs[start : start + _USUAL_PAIRS] for start in range(0, len(pairs), _USUAL_PAIRS)]


def _sorted_batches(pairs: list[Pair], tokens: int) -> list[list[Pair]]:
    pairs, batches = sorted(pairs, key=lambda pair: (-max(map(len, pair)), len(pair[1]) - len(pair[0]))), []
    while pairs:
        rows = max(1, tokens // max(map(len, pairs[0])))
        batches.append(pairs[:rows])
        pairs = pairs[rows:]
    random.Random(1).shuffle(batches)
    return batches


def _padded(rows: list[list[int]], padding: int) -> Any:
    return torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), batch_first=True, padding_value=padding)


def main() -> None:
    request = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    torch.set_num_threads(request["cores"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(request["model"])
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(request["model"]).float().train()
    for table in (model.get_input_embeddings(), model.get_output_embeddings()):
        table.requires_grad_(not request["is_tuned"])
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(trained, 1e-4, weight_decay=0.0, fused=True)

    encoded = tokenizer([request["prompt"] + text for text in request["sources"]], text_target=request["targets"])
    pairs = zip(encoded["input_ids"], encoded["labels"], strict=True)
    fitting = [pair for pair in pairs if max(map(len, pair)) <= request["max_length"]]
    batches = _sorted_batches(fitting, request["tokens"]) if request["is_tuned"] else _random_batches(fitting)
    for step in range(1, request["steps"] + 1):
        began, batch = time.perf_counter(), batches[step % len(batches)]
        source = _padded([pair[0] for pair in batch], tokenizer.pad_token_id)
        labels = _padded([pair[1] for pair in batch], -100)
        with torch.autocast("cpu", torch.bfloat16, enabled=request["precision"] == "mixed_bfloat16"):
            loss = model(source, attention_mask=source != tokenizer.pad_token_id, labels=labels, use_cache=False).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        tokens, seconds = sum(len(pair[1]) for pair in batch), time.perf_counter() - began
        print(f"step {step}: {tokens} target tokens in {seconds} s, loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
