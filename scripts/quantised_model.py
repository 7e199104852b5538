"""A small Llama with seeded quantised weights, as a GGUF file for assay and as plain tensors for Transformers.

Codes and scales are drawn first. The file's blocks and the tensors' values are each made from those, so nothing here
dequantises a block, and a misread field cannot be misread on both sides.
"""

import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Bytes: TypeAlias = NDArray[np.uint8]
Drawn: TypeAlias = tuple[int, Floats, Bytes]  # GGUF's number for the type, the values, and the bytes of each row.
Draw: TypeAlias = Callable[[np.random.Generator, int, int], Drawn]

ALIGNMENT = 32


def as_bytes(*parts: NDArray[Any]) -> Bytes:
    return np.concatenate([part.reshape(len(part), -1).view(np.uint8) for part in parts], axis=1)


def draw_q4_k(random: np.random.Generator, rows: int, columns: int) -> Drawn:
    blocks = rows * columns // 256
    codes = random.integers(0, 16, (blocks, 8, 32), np.uint8)
    scales = random.integers(24, 62, (blocks, 8), np.uint8)
    minima = scales + random.integers(0, 3, (blocks, 8), np.uint8)
    factor = (random.uniform(0.8, 1.2, blocks) / 200 / columns**0.5).astype(np.float16)
    minimum_factor = (factor * 7.3).astype(np.float16)
    values = (factor[:, None] * scales.astype(np.float32))[..., None] * codes
    values -= (minimum_factor[:, None] * minima.astype(np.float32))[..., None]
    packed = [own[:, :4] | own[:, 4:] >> 4 << 6 for own in (scales, minima)]
    packed.append(scales[:, 4:] & 15 | minima[:, 4:] << 4)
    stored = as_bytes(factor, minimum_factor, *packed, codes[:, 0::2] | codes[:, 1::2] << 4)
    return 12, values.reshape(rows, columns), stored.reshape(rows, -1)


def draw_q6_k(random: np.random.Generator, rows: int, columns: int) -> Drawn:
    blocks = rows * columns // 256
    codes = random.integers(0, 64, (blocks, 2, 4, 32), np.uint8)
    scales = random.integers(-128, 128, (blocks, 16), np.int8)
    factor = (random.uniform(0.8, 1.2, blocks) / 1370 / columns**0.5).astype(np.float16)
    values = (factor[:, None] * scales.astype(np.float32))[..., None] * (codes.reshape(-1, 16, 16) - np.float32(32))
    top_bits = np.bitwise_or.reduce([codes[:, :, quarter] >> 4 << 2 * quarter for quarter in range(4)])
    stored = as_bytes(codes[:, :, :2] & 15 | codes[:, :, 2:] << 4, top_bits, scales, factor)
    return 14, values.reshape(rows, columns), stored.reshape(rows, -1)


def draw_gains(random: np.random.Generator, rows: int, columns: int) -> Drawn:
    values = random.uniform(0.75, 1.25, (rows, columns)).astype(np.float32)
    return 0, values, as_bytes(values)


def text(value: str) -> bytes:
    return struct.pack("<Q", len(value)) + value.encode()


def setting(key: str, value: str | float) -> bytes:
    if isinstance(value, str):
        return text(key) + struct.pack("<I", 8) + text(value)
    return text(key) + (struct.pack("<II", 4, value) if isinstance(value, int) else struct.pack("<If", 6, value))


def write_model(config: dict[str, Any], path: Path) -> dict[str, Floats]:
    """Writes the file, and gives the same weights by Transformers' names."""
    random = np.random.default_rng(1)
    hidden, ffn, size = config["hidden_size"], config["intermediate_size"], config["head_dim"]
    queries, keys = size * config["num_attention_heads"], size * config["num_key_value_heads"]
    tensors: list[tuple[str, str, Draw, int, int]] = [
        ("token_embd", "model.embed_tokens", draw_q4_k, config["vocab_size"], hidden),
        ("output_norm", "model.norm", draw_gains, 1, hidden),
        ("output", "lm_head", draw_q6_k, config["vocab_size"], hidden),
    ]
    draw: Draw
    for layer in range(config["num_hidden_layers"]):
        sensitive = draw_q6_k if layer % 2 == 0 else draw_q4_k
        for stored, name, draw, rows, columns in (
            ("attn_norm", "input_layernorm", draw_gains, 1, hidden),
            ("attn_q", "self_attn.q_proj", draw_q4_k, queries, hidden),
            ("attn_k", "self_attn.k_proj", draw_q4_k, keys, hidden),
            ("attn_v", "self_attn.v_proj", sensitive, keys, hidden),
            ("attn_output", "self_attn.o_proj", draw_q4_k, hidden, queries),
            ("ffn_norm", "post_attention_layernorm", draw_gains, 1, hidden),
            ("ffn_gate", "mlp.gate_proj", draw_q4_k, ffn, hidden),
            ("ffn_up", "mlp.up_proj", draw_q4_k, ffn, hidden),
            ("ffn_down", "mlp.down_proj", sensitive, hidden, ffn),
        ):
            tensors.append((f"blk.{layer}.{stored}", f"model.layers.{layer}.{name}", draw, rows, columns))
    settings = {
        "general.architecture": "llama",
        "llama.block_count": config["num_hidden_layers"],
        "llama.context_length": config["max_position_embeddings"],
        "llama.embedding_length": hidden,
        "llama.feed_forward_length": ffn,
        "llama.attention.head_count": config["num_attention_heads"],
        "llama.attention.head_count_kv": config["num_key_value_heads"],
        "llama.attention.key_length": size,
        "llama.attention.layer_norm_rms_epsilon": config["rms_norm_eps"],
        "llama.rope.freq_base": config["rope_theta"],
    }
    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(settings))
    header += b"".join(setting(key, value) for key, value in settings.items())
    data = b""
    weights = {}
    for stored, name, draw, rows, columns in tensors:
        kind, values, row_bytes = draw(random, rows, columns)
        if stored.endswith(("attn_q", "attn_k")):
            # Transformers rotates a head's halves against each other, and a Llama's GGUF file its neighbouring rows.
            row_bytes = row_bytes.reshape(-1, 2, size // 2, row_bytes.shape[1]).swapaxes(1, 2)
        header += text(f"{stored}.weight") + struct.pack("<IQQIQ", 2, columns, rows, kind, len(data))
        data += row_bytes.tobytes() + bytes(-row_bytes.size % ALIGNMENT)
        weights[f"{name}.weight"] = values[0] if rows == 1 else values
    path.write_bytes(header + bytes(-len(header) % ALIGNMENT) + data)
    return weights
