"""Small models in Hugging Face's layouts, with seeded weights, and each family's forward pass written out in NumPy."""

import io
import json
import math

import numpy as np
import safetensors.numpy
import sentencepiece

from tests.support import phrases

WIDTH, HEADS, LAYERS, INNER, HEAD_WIDTH = 16, 2, 2, 24, 6


def learn(lines, size=120, **options):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=(model := io.BytesIO()), vocab_size=size, minloglevel=3, **options
    )
    return model.getvalue()


def pieces_of(proto):
    processor = sentencepiece.SentencePieceProcessor(model_proto=proto)
    return processor.id_to_piece(list(range(processor.vocab_size())))


def both_sides():
    pairs = phrases("train", 500)
    return [*pairs.sources, *pairs.targets, *["X1 X2 X3 X4 X5 X6 X7 X8 90: translate French to English"] * 20]


def write(folder, weights, **files):
    """The weights go into two shards."""
    folder.mkdir(exist_ok=True)
    shards = {name: f"model-0000{1 + number % 2}-of-00002.safetensors" for number, name in enumerate(weights)}
    for shard in set(shards.values()):
        safetensors.numpy.save_file({name: weights[name] for name in weights if shards[name] == shard}, folder / shard)
    for name, content in (files | {"model.safetensors.index": {"weight_map": shards}}).items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def seeded(shapes):
    rng = np.random.default_rng(0)
    return {name: rng.normal("norm.weight" in name, 0.3, shape).astype(np.float16) for name, shape in shapes.items()}


def transformer_config(**others):
    config = {"d_model": WIDTH, "scale_embedding": True}
    for side in ("encoder", "decoder"):
        config |= {f"{side}_layers": LAYERS, f"{side}_attention_heads": HEADS, f"{side}_ffn_dim": INNER}
    return config | others


def transformer_weights(shapes):
    for side, attentions in (("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"])):
        layers = {f"{name}.{part}_proj": (WIDTH, WIDTH) for name in attentions for part in ("q", "k", "v", "out")}
        layers |= {f"{name}_layer_norm": (WIDTH,) for name in (*attentions, "final")}
        for name, shape in (layers | {"fc1": (INNER, WIDTH), "fc2": (WIDTH, INNER)}).items():
            for prefix in (f"model.{side}.layers.{number}.{name}" for number in range(LAYERS)):
                shapes |= {f"{prefix}.weight": shape, f"{prefix}.bias": shape[:1]}
    return seeded(shapes)


def attended(queries, keys, values, scale, terms=(0,) * HEADS, mask=1):
    heads = zip(*(np.split(each, HEADS, 1) for each in (queries, keys, values)), terms, strict=True)
    odds_and_values = [(np.exp(q @ k.T * scale + term) * mask, v) for q, k, v, term in heads]
    return np.hstack([odds / odds.sum(1, keepdims=True) @ v for odds, v in odds_and_values])


def transformer_logits(weights, source, target, is_m2m=False):
    """Marian normalises after each sub-layer and uses swish. M2M-100 normalises first and uses ReLU."""

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * weights[f"{name}layer_norm.weight"] + weights[f"{name}layer_norm.bias"]

    def sublayer(x, name, encoded=None, mask=1):
        y = norm(x, f"{name}_") if is_m2m else x
        if name.endswith("final"):
            inner = linear(y, name.replace("final", "fc1"))
            y = linear(np.maximum(inner, 0) if is_m2m else inner / (1 + np.exp(-inner)), name.replace("final", "fc2"))
        else:
            keys, values = (linear(y if encoded is None else encoded, f"{name}.{part}_proj") for part in "kv")
            context = attended(linear(y, f"{name}.q_proj"), keys, values, (WIDTH / HEADS) ** -0.5, mask=mask)
            y = linear(context, f"{name}.out_proj")
        return x + y if is_m2m else norm(x + y, f"{name}_")

    def table(side):
        return weights.get(f"model.{side}.embed_tokens.weight", weights.get("model.shared.weight")).astype(float)

    def stack(side, ids, encoded=None):
        half = WIDTH // 2
        angles = (np.arange(len(ids))[:, None] + 2 * is_m2m) / 10_000 ** (np.arange(half) / (half - is_m2m))
        x = table(side)[ids] * np.sqrt(WIDTH) + np.hstack([np.sin(angles), np.cos(angles)])
        for name in (f"model.{side}.layers.{number}" for number in range(LAYERS)):
            x = sublayer(x, f"{name}.self_attn", mask=1 if encoded is None else np.tri(len(ids)))
            x = sublayer(x if encoded is None else sublayer(x, f"{name}.encoder_attn", encoded), f"{name}.final")
        return norm(x, f"model.{side}.") if is_m2m else x

    return stack("decoder", target, stack("encoder", source)) @ table("decoder").T + weights.get("final_logits_bias", 0)


def m2m(folder, is_nllb):
    """Gives the folder, the weights and the pieces. NLLB-200 has no vocab.json, and names its languages otherwise."""
    proto = learn(both_sides(), model_type="bpe")
    words = pieces_of(proto)[3:]
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *(words if is_nllb else sorted(words))]
    languages = ["eng_Latn", "fra_Latn", "zho_Hans", "zho_Hant"] if is_nllb else ["__en__", "__fr__", "__zh__"]
    size = len(pieces) + len(languages) + 3
    norms = {
        f"model.{side}.layer_norm.{part}": (WIDTH,) for side in ("encoder", "decoder") for part in ("weight", "bias")
    }
    weights = transformer_weights({"model.shared.weight": (size, WIDTH), **norms})
    config = transformer_config(model_type="m2m_100", activation_function="relu", vocab_size=size)
    config |= {"pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 2}
    files = {} if is_nllb else {"vocab": {piece: number for number, piece in enumerate(pieces)}}
    write(folder, weights, config=config, special_tokens_map={"additional_special_tokens": languages}, **files)
    (folder / "sentencepiece.bpe.model").write_bytes(proto)
    return folder, weights, pieces + languages


def t5(folder, is_madlad=False):
    """Gives the folder and the weights. MADLAD-400 is gated and untied, and has bytes and tokens for languages."""
    madlads = {"size": 380, "byte_fallback": True, "user_defined_symbols": ["<2en>", "<2fr>"]} if is_madlad else {}
    proto = learn(both_sides(), pad_id=0, eos_id=1, unk_id=2, bos_id=-1, **madlads)
    size, inner = len(pieces_of(proto)) + 5, HEADS * HEAD_WIDTH
    shapes = dict.fromkeys(["shared.weight", *["lm_head.weight"] * is_madlad], (size, WIDTH))
    for side, attentions in (("encoder", ["SelfAttention"]), ("decoder", ["SelfAttention", "EncDecAttention"])):
        own = {f"{len(attentions)}.DenseReluDense.wo": (WIDTH, INNER)}
        own |= {f"{len(attentions)}.DenseReluDense.{name}": (INNER, WIDTH) for name in ("wi", "wi_0", "wi_1")}
        own |= {f"{n}.layer_norm": (WIDTH,) for n in range(len(attentions) + 1)}
        for n, name in enumerate(attentions):
            own |= {f"{n}.{name}.{part}": (inner, WIDTH) for part in "qkv"} | {f"{n}.{name}.o": (WIDTH, inner)}
        shapes |= {f"{side}.block.{n}.layer.{name}.weight": own[name] for n in range(LAYERS) for name in own}
        shapes[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"] = (8, HEADS)
        shapes[f"{side}.final_layer_norm.weight"] = (WIDTH,)
    config = {"model_type": "t5", "d_model": WIDTH, "d_kv": HEAD_WIDTH, "d_ff": INNER, "vocab_size": size}
    config |= {"num_layers": LAYERS, "num_heads": HEADS, "pad_token_id": 0, "eos_token_id": 1}
    config |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 10}
    config |= {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False} if is_madlad else {}
    write(folder, weights := seeded(shapes), config=config)
    (folder / "spiece.model").write_bytes(proto)
    (folder / "README.md").write_text("---\nlicense: apache-2.0\n---\n# A model\n")
    return folder, weights


def t5_logits(weights, source, target):
    weights, is_gated = {name: array.astype(float) for name, array in weights.items()}, "lm_head.weight" in weights

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T

    def norm(x, name):
        return x / np.sqrt((x**2).mean(1, keepdims=True) + 1e-6) * weights[f"{name}layer_norm.weight"]

    def bucket(offset, count):
        exact, distance = count // 2, abs(offset)
        far = exact + int(math.log(max(distance, 1) / exact, 10 / exact) * (count - exact))
        return (distance if distance < exact else min(far, count - 1)) + 4 * (offset > 0 and count == 4)

    def attend(x, encoded, name, *others):
        keys, values = (linear(encoded, f"{name}.{part}") for part in "kv")
        return linear(attended(linear(x, f"{name}.q"), keys, values, 1, *others), f"{name}.o")

    def stack(side, ids, encoded=None):
        x, places = weights["shared.weight"][ids], range(len(ids))
        buckets = [[bucket(key - query, 4 if encoded is None else 8) for key in places] for query in places]
        terms = weights[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"].T[:, buckets]
        for name in (f"{side}.block.{number}.layer" for number in range(LAYERS)):
            y, last = norm(x, f"{name}.0."), f"{name}.{1 if encoded is None else 2}."
            x = x + attend(y, y, f"{name}.0.SelfAttention", terms, 1 if encoded is None else np.tri(len(ids)))
            x = x if encoded is None else x + attend(norm(x, f"{name}.1."), encoded, f"{name}.1.EncDecAttention")
            plain, gate, values = (linear(norm(x, last), f"{last}DenseReluDense.{w}") for w in ("wi", "wi_0", "wi_1"))
            gated = gate / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (gate + 0.044715 * gate**3))) * values
            x = x + linear(gated if is_gated else np.maximum(plain, 0), f"{last}DenseReluDense.wo")
        return norm(x, f"{side}.final_")

    features = stack("decoder", target, stack("encoder", source))
    return linear(features, "lm_head") if is_gated else linear(features / np.sqrt(WIDTH), "shared")
