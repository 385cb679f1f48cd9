"""Trains the Transformer of a folder from benchmarks.gpu in PyTorch, in bfloat16, from the same weights and batches.

It has PyTorch's fused attention and fused AdamW, and waits for the GPU only at the end of an epoch.
"""

import argparse
import time
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.peers.gpu_case import Case

_MODES = ("eager", "default", "reduce-overhead")  # the last two are torch.compile's; the last uses CUDA graphs


class Transformer(nn.Module):
    """Pre-norm, with tied embeddings. Its weights have nmt_tf's names."""

    def __init__(self, case: Case) -> None:
        super().__init__()
        self.options, self.ids = case.options, case.ids
        weights = case.first_weights().items()
        self.weights = nn.ParameterDict(
            {name: torch.tensor(value.T.copy() if name.endswith("kernel") else value) for name, value in weights}
        )
        width, longest = self.options["width"], max(batch.shape[-1] for batch in case.epoch)
        angles = torch.arange(longest)[:, None] * 1e-4 ** (torch.arange(0, width, 2) / width)
        self.positions = nn.Buffer(torch.stack([angles.sin(), angles.cos()], -1).flatten(1))

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """The mean loss of a batch. Both sides are [batch, time] ids."""
        is_token = (source != self.ids["pad"])[:, None, None]
        x = self._embed(source)
        for number in range(1, self.options["encoder_layers"] + 1):
            x = self._attend_to_self(f"encoder_{number}", x, is_token)
            x = self._feed_forward(f"encoder_{number}/feed_forward", x)
        encoded = self._norm("encoder_output", x).to(x.dtype)

        x = self._embed(functional.pad(target[:, :-1], (1, 0), value=self.ids["start"]))
        for number in range(1, self.options["decoder_layers"] + 1):
            x = self._attend_to_self(f"decoder_{number}", x, None)
            x = self._read_source(f"decoder_{number}", x, encoded, is_token)
            x = self._feed_forward(f"decoder_{number}/feed_forward", x)
        logits = functional.linear(self._norm("decoder_output", x), self.weights["embedding/embeddings"])
        return functional.cross_entropy(
            logits.flatten(0, 1).float(),
            target.flatten(),
            ignore_index=self.ids["pad"],
            label_smoothing=self.options["label_smoothing"],
        )

    def _embed(self, tokens: Tensor) -> Tensor:
        x = functional.embedding(tokens, self.weights["embedding/embeddings"]) * self.options["width"] ** 0.5
        return self._dropout((x + self.positions[: tokens.shape[1]]).bfloat16())

    def _attend_to_self(self, layer: str, x: Tensor, is_token: Tensor | None) -> Tensor:
        joined = self._linear(f"{layer}/self_attention/query_key_value", self._norm(f"{layer}/self_residual/norm", x))
        return x + self._attend(f"{layer}/self_attention", joined.chunk(3, -1), is_token)

    def _read_source(self, layer: str, x: Tensor, encoded: Tensor, is_token: Tensor) -> Tensor:
        queries = self._linear(f"{layer}/cross_attention/query", self._norm(f"{layer}/cross_residual/norm", x))
        keys, values = self._linear(f"{layer}/cross_attention/key_value", encoded).chunk(2, -1)
        return x + self._attend(f"{layer}/cross_attention", (queries, keys, values), is_token)

    def _attend(self, name: str, inputs: tuple[Tensor, ...], is_token: Tensor | None) -> Tensor:
        """`inputs` are the queries, keys and values. Without `is_token`, attention is causal."""
        heads = [each.unflatten(-1, (self.options["heads"], -1)).transpose(1, 2) for each in inputs]
        context = functional.scaled_dot_product_attention(*heads, attn_mask=is_token, is_causal=is_token is None)
        return self._dropout(self._linear(f"{name}/merge", context.transpose(1, 2).flatten(2)))

    def _feed_forward(self, name: str, x: Tensor) -> Tensor:
        hidden = self._linear(f"{name}/expand", self._norm(f"{name}/residual/norm", x)).relu()
        return x + self._dropout(self._linear(f"{name}/contract", hidden))

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, self.weights[f"{name}/kernel"], self.weights[f"{name}/bias"])

    def _norm(self, name: str, x: Tensor) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], self.weights[f"{name}/gain"], self.weights[f"{name}/bias"])

    def _dropout(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self.options["dropout"])


def _train(case: Case, mode: str, device: torch.device) -> str:
    options = case.options
    torch.manual_seed(options["seed"])
    model = Transformer(case).to(device)
    loss_of = model if mode == "eager" else torch.compile(model, mode=mode, dynamic=False)
    groups = [
        {"params": [each for each in model.parameters() if each.ndim > 1], "weight_decay": options["weight_decay"]},
        {"params": [each for each in model.parameters() if each.ndim == 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(options["momentum"], options["adam_beta2"]), fused=True)

    losses, epoch_ends = [], []
    for step, (rate, batch) in enumerate(case.steps(), 1):
        optimizer.zero_grad()
        source, target = torch.from_numpy(batch).long().to(device, non_blocking=True)
        with torch.autocast(device.type, torch.bfloat16):
            loss = loss_of(source, target)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), options["clip_norm"])
        for group in optimizer.param_groups:
            group["lr"] = rate
        optimizer.step()
        losses.append(loss.detach().clone())  # a CUDA graph writes its next loss to the same place
        if step % len(case.epoch) == 0:
            losses[-1].item()  # waits for the device
            epoch_ends.append(time.perf_counter())
    return case.summary(torch.stack(losses).tolist(), epoch_ends)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a Transformer's folder, such as runs/gpu/base")
    parser.add_argument("--modes", nargs="+", default=_MODES, choices=_MODES)
    parser.add_argument("--device", default="cuda", type=torch.device)
    arguments = parser.parse_args()
    case = Case(arguments.folder)
    for mode in arguments.modes:
        print(f"PyTorch {torch.__version__}, {mode}: {_train(case, mode, arguments.device)}", flush=True)


if __name__ == "__main__":
    main()
