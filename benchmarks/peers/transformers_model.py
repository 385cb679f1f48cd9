"""A pretrained model in the `transformers` library. Reads a request as JSON, and writes its answer to a file."""

import json
import shutil
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

_FORCED, _BATCH = 8, 32  # how many texts have their logits saved; how many are searched at once


def _seeded(name: str, folder: Path) -> Any:
    """A copy of the model's files, with random weights in several shards."""
    shutil.copytree(name, folder, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns("*.bin", "model.*"))
    folder.chmod(0o755)
    torch.manual_seed(0)
    model = transformers.AutoModelForSeq2SeqLM.from_config(transformers.AutoConfig.from_pretrained(folder)).float()
    for key, weight in [*model.named_parameters(), *model.named_buffers(recurse=False)]:
        if weight.ndim == 1 or key == "final_logits_bias":  # these start as 0 or 1, which would hide a mix-up
            weight += 0.02 * torch.randn_like(weight)
        elif ".layers." in key:  # or the output would hardly depend on the source
            weight.normal_(std=weight.shape[1] ** -0.5 * (0.7 if "encoder_attn" in key else 0.4))
    # With tied embeddings and gains near 1, a word would predict itself for ever.
    gains = [weight for key, weight in model.get_decoder().named_parameters() if key.endswith("layer_norm.weight")]
    gains[-1].normal_(std=3)
    model.save_pretrained(folder, max_shard_size="100MB")
    return model


def _search(model: Any, tokenizer: Any, sources: list[list[int]], **search: Any) -> list[str]:
    """In batches of similar length, as nmt_tf searches."""
    order = sorted(range(len(sources)), key=lambda number: len(sources[number]))
    texts: dict[int, str] = {}
    for start in range(0, len(order), _BATCH):
        numbers = order[start : start + _BATCH]
        batch = tokenizer.pad({"input_ids": [sources[number] for number in numbers]}, return_tensors="pt")
        output = model.generate(**batch, **search, min_new_tokens=1, forced_eos_token_id=None)
        output = output[:, int("forced_bos_token_id" in search) :]
        written = tokenizer.batch_decode(output[:, 1:], skip_special_tokens=True, clean_up_tokenization_spaces=False)
        texts.update(zip(numbers, written, strict=True))
    return [texts[number] for number in range(len(sources))]


def main() -> None:
    request = json.load(sys.stdin)
    torch.set_grad_enabled(False)
    folder, name = Path(request["output"]), request["model"]
    if request["seeded"]:
        model, name = _seeded(name, folder / "seeded").eval(), folder / "seeded"
    else:
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).float().eval()
    tokenizer, search = transformers.AutoTokenizer.from_pretrained(name), request["search"]
    if request["language_tokens"]:
        source, target = request["language_tokens"]
        tokenizer.src_lang, search["forced_bos_token_id"] = source.strip("_"), tokenizer.convert_tokens_to_ids(target)
        search["max_new_tokens"] += 1
    if request["banned"]:
        search["suppress_tokens"] = request["banned"]

    began = time.perf_counter()
    sources = tokenizer([request["prompt"] + text for text in request["texts"]]).input_ids
    translations = _search(model, tokenizer, sources[: request["searched"]], **search)
    answer = {"ids": sources, "translations": translations, "seconds": time.perf_counter() - began}
    (folder / "answer.json").write_text(json.dumps(answer), encoding="utf-8")

    batch = tokenizer.pad({"input_ids": sources[:_FORCED]}, return_tensors="pt")
    target = model.generate(**batch, **search | {"num_beams": 1, "max_new_tokens": 24})
    logits = model(**batch, decoder_input_ids=target).logits
    np.savez(folder / "logits.npz", target=target.numpy(), logits=logits.numpy())


if __name__ == "__main__":
    main()
