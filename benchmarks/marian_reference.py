"""Save a Marian model with seeded weights, and its outputs. Run this in an environment that has `transformers`."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import torch
import transformers

_SEARCHED, _FORCED = 64, 8  # how many texts get a greedy search, and how many have their logits saved


def main() -> None:
    request = json.load(sys.stdin)
    folder, texts = Path(request["output"]), request["texts"]
    shutil.copytree(request["model"], folder, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns("*.bin"))
    folder.chmod(0o755)
    torch.manual_seed(0)
    model = transformers.MarianMTModel(transformers.MarianConfig.from_pretrained(folder)).float().eval()
    torch.set_grad_enabled(False)
    for name, weight in [*model.named_parameters(), ("final_logits_bias", model.final_logits_bias)]:
        if weight.ndim == 1 or name == "final_logits_bias":  # these start as 0 or 1, which would hide a mix-up
            weight += 0.02 * torch.randn_like(weight)
        elif "layers" in name:  # or the output would hardly depend on the source
            weight.normal_(std=weight.shape[1] ** -0.5 * (0.7 if "encoder_attn" in name else 0.4))
    # With tied embeddings and gains near 1, a word would predict itself for ever.
    model.model.decoder.layers[-1].final_layer_norm.weight.normal_(std=3)
    model.save_pretrained(folder)

    tokenizer = transformers.MarianTokenizer.from_pretrained(folder)
    source = tokenizer(texts[:_SEARCHED], padding=True, return_tensors="pt")
    search = {"num_beams": 1, "min_new_tokens": 1, "forced_eos_token_id": None, "max_new_tokens": request["tokens"]}
    output = model.generate(**source, **search, suppress_tokens=[tokenizer.unk_token_id, tokenizer.pad_token_id])
    expected = {
        "source": tokenizer(texts).input_ids,
        "target": tokenizer(text_target=texts).input_ids,
        "greedy": tokenizer.batch_decode(output, skip_special_tokens=True, clean_up_tokenization_spaces=False),
    }
    (folder / "expected.json").write_text(json.dumps(expected), encoding="utf-8")
    ids, target = source.input_ids[:_FORCED], output[:_FORCED]
    logits = model(input_ids=ids, attention_mask=source.attention_mask[:_FORCED], decoder_input_ids=target).logits
    np.savez(folder / "logits.npz", source=ids.numpy(), target=target.numpy(), logits=logits.numpy())


if __name__ == "__main__":
    main()
