#!/usr/bin/env python3
"""Holds whole small models of each kind, as assay runs them, against Transformers. Needs a GPU and Transformers.

usage: compare_transformers.py ASSAY

Each side reads the same config.json. The synthetic weights are made again here from their definition, and Transformers
runs them in FP32. For one model, assay reads a GGUF file of Q4_K and Q6_K blocks, and Transformers their values.
What is compared is the sample of the logits after a prompt that `assay measure generation` records.
Where two experts all but tie for a token, rounding decides. Transformers may take the other one at a few such ties.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from compare_layer import TENSORS, derive_key, indices, scramble
from quantised_model import write_model
from routing_ties import errors_as_ties_are_turned
from safetensors.torch import save_file
from torch import Tensor
from transformers import AutoModelForCausalLM

Config = dict[str, Any]

PROMPT_TOKENS = 200
TOLERANCE = 0.02
MOST_TURNED_TIES = 6
SMALL = {
    "num_hidden_layers": 3,
    "hidden_size": 512,
    "intermediate_size": 640,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 128,
    "vocab_size": 1000,
    "max_position_embeddings": 4096,
    "rms_norm_eps": 1e-6,
    "rope_theta": 10000.0,
    "tie_word_embeddings": False,
}
QWEN_EXPERTS = {"model_type": "qwen3_moe", "num_experts": 16, "num_experts_per_tok": 4, "moe_intermediate_size": 128}
DEEPSEEK = {
    "model_type": "deepseek_v3",
    "num_key_value_heads": 4,
    "head_dim": 64,
    "q_lora_rank": 192,
    "kv_lora_rank": 512,
    "qk_nope_head_dim": 128,
    "qk_rope_head_dim": 64,
    "v_head_dim": 128,
    "rope_interleave": False,
    "first_k_dense_replace": 1,
    "n_routed_experts": 16,
    "n_shared_experts": 1,
    "num_experts_per_tok": 4,
    "moe_intermediate_size": 128,
    "n_group": 4,
    "topk_group": 2,
    "norm_topk_prob": True,
    "scoring_func": "sigmoid",
    "routed_scaling_factor": 2.5,
}
MODELS: dict[str, Config] = {
    "llama": {"model_type": "llama"},
    "window": {"model_type": "mistral", "sliding_window": 3},
    "biases": {"model_type": "qwen2"},
    "mixtral": {"model_type": "mixtral", "num_local_experts": 4, "num_experts_per_tok": 2, "sliding_window": None},
    "qwen_experts": QWEN_EXPERTS | {"norm_topk_prob": True},
    "unnormalised": QWEN_EXPERTS | {"norm_topk_prob": False, "mlp_only_layers": [0]},
    "deepseek": DEEPSEEK,
    "gguf": {"model_type": "llama", "intermediate_size": 768},
}


def key_of(layer: int, name: str) -> Tensor:
    return derive_key(derive_key(torch.tensor(1, device="cuda"), layer), TENSORS.index(name))


def matrix(key: Tensor, rows: int, columns: int, deviation: float | None = None) -> Tensor:
    bits = scramble(derive_key(key, indices(rows))[:, None] ^ indices(columns))
    total = (bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24)
    return ((total - 510).float() * (1 / 147.8) * (deviation or columns**-0.5)).bfloat16().float()


def gain(key: Tensor, size: int) -> Tensor:
    return (96 + scramble(key ^ indices(size)) % 65) / 128


def attention_weights(config: Config, layer: int) -> dict[str, Tensor]:
    hidden, size = config["hidden_size"], config["head_dim"]
    weights = {"o_proj.weight": matrix(key_of(layer, "output"), hidden, config["num_attention_heads"] * size)}
    for name in ("query", "key", "value"):
        rows = size * config["num_attention_heads" if name == "query" else "num_key_value_heads"]
        weights[f"{name[0]}_proj.weight"] = matrix(key_of(layer, name), rows, hidden)
        if config["model_type"] == "qwen2":
            weights[f"{name[0]}_proj.bias"] = matrix(key_of(layer, f"{name}_bias"), 1, rows, 0.25)[0]
        if config["model_type"] == "qwen3_moe" and name != "value":
            weights[f"{name[0]}_norm.weight"] = gain(key_of(layer, f"{name}_gain"), size)
    return {f"self_attn.{name}": weight for name, weight in weights.items()}


def latent_weights(config: Config, layer: int) -> dict[str, Tensor]:
    hidden, heads = config["hidden_size"], config["num_attention_heads"]
    rank, query_rank, rope = config["kv_lora_rank"], config["q_lora_rank"], config["qk_rope_head_dim"]
    unrotated, value = config["qk_nope_head_dim"], config["v_head_dim"]
    keys = matrix(key_of(layer, "key_up"), heads * rank, unrotated, rank**-0.5).view(heads, rank, unrotated)
    values = matrix(key_of(layer, "value_up"), heads * value, rank).view(heads, value, rank)
    weights = {
        "q_a_proj": matrix(key_of(layer, "query_down"), query_rank, hidden),
        "q_a_layernorm": gain(key_of(layer, "query_gain"), query_rank),
        "q_b_proj": matrix(key_of(layer, "query"), heads * (unrotated + rope), query_rank),
        "kv_a_proj_with_mqa": matrix(key_of(layer, "latent_down"), rank + rope, hidden),
        "kv_a_layernorm": gain(key_of(layer, "key_gain"), rank),
        "kv_b_proj": torch.cat([keys.mT, values], 1).flatten(0, 1),
        "o_proj": matrix(key_of(layer, "output"), hidden, heads * value),
    }
    return {f"self_attn.{name}.weight": weight for name, weight in weights.items()}


def ffn_weights(config: Config, layer: int) -> dict[str, Tensor]:
    hidden, is_mixtral = config["hidden_size"], config["model_type"] == "mixtral"
    names = {"gate": "w1", "up": "w3", "down": "w2"} if is_mixtral else {n: f"{n}_proj" for n in ("gate", "up", "down")}

    def network(prefix: str, width: int, expert: int | None) -> dict[str, Tensor]:
        weights = {}
        for name, stored in names.items():
            key = key_of(layer, name) if expert is None else derive_key(scramble(key_of(layer, name)), expert)
            rows, columns = (hidden, width) if name == "down" else (width, hidden)
            weights[f"{prefix}.{stored}.weight"] = matrix(key, rows, columns)
        return weights

    experts = sum(config.get(name, 0) for name in ("num_experts", "num_local_experts", "n_routed_experts"))
    if experts == 0 or layer in config.get("mlp_only_layers", range(config.get("first_k_dense_replace", 0))):
        return network("mlp", config["intermediate_size"], None)
    block = "block_sparse_moe" if is_mixtral else "mlp"
    width = config.get("moe_intermediate_size") or config["intermediate_size"]
    mixture = {f"{block}.gate.weight": matrix(key_of(layer, "router"), experts, hidden)}
    for expert in range(experts):
        mixture |= network(f"{block}.experts.{expert}", width, expert)
    if "n_shared_experts" in config:
        mixture |= network("mlp.shared_experts", width * config["n_shared_experts"], None)
        mixture["mlp.gate.e_score_correction_bias"] = torch.zeros(experts)
    return mixture


def model_weights(config: Config) -> dict[str, Tensor]:
    hidden, vocabulary = config["hidden_size"], config["vocab_size"]
    weights = {
        "model.embed_tokens.weight": matrix(key_of(0, "embedding"), vocabulary, hidden),
        "model.norm.weight": torch.ones(hidden),
        "lm_head.weight": matrix(key_of(0, "head"), vocabulary, hidden),
    }
    for layer in range(config["num_hidden_layers"]):
        attention = latent_weights if "kv_lora_rank" in config else attention_weights
        own = attention(config, layer) | ffn_weights(config, layer)
        own["input_layernorm.weight"] = gain(key_of(layer, "attention_gain"), hidden)
        own["post_attention_layernorm.weight"] = gain(key_of(layer, "ffn_gain"), hidden)
        weights |= {f"model.layers.{layer}.{name}": weight for name, weight in own.items()}
    return weights


def prompt_token(index: int, vocabulary: int) -> int:
    """As kernels/common/random.hpp draws it, with the prompts' seed."""
    bits = ((index + 1) * 0x9E3779B97F4A7C15 + 5 * 0xD1342543DE82EF95) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return (bits ^ bits >> 31) % vocabulary


def start_assay(assay: str, name: str, config: Config, folder: Path) -> subprocess.Popen[bytes]:
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    source = folder / ("model.gguf" if name == "gguf" else "config.json")
    if name == "gguf":
        weights = {key: torch.from_numpy(values) for key, values in write_model(config, source).items()}
    else:
        weights = model_weights(config)
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    sizes = ["--input-tokens", str(PROMPT_TOKENS), "--output-tokens", "2", "--concurrency", "1", "--device", "0"]
    command = [assay, "measure", "generation", "--model", str(source), *sizes, "-o", f"{folder}/run.jsonl"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def agrees(name: str, config: Config, folder: Path) -> bool:
    lines = map(json.loads, (folder / "run.jsonl").read_text().splitlines())
    sample = next(line["detail"]["logits_sample"] for line in lines if "logits_sample" in line.get("detail", {}))
    model = AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager").float()
    prompt = torch.tensor([[prompt_token(index, config["vocab_size"]) for index in range(PROMPT_TOKENS)]])

    def error() -> float:
        with torch.no_grad():
            expected = model(prompt, logits_to_keep=1).logits[0, -1, : len(sample)]
        return float((torch.tensor(sample) - expected).norm() / expected.norm())

    errors = errors_as_ties_are_turned(error, TOLERANCE, MOST_TURNED_TIES)
    turned = "".join(f", then {each:.4f} with a routing tie turned" for each in errors[1:])
    is_close = errors[-1] <= TOLERANCE
    print(f"{name}: error {errors[0]:.4f}{turned}; tolerance {TOLERANCE}: {'pass' if is_close else 'FAIL'}", flush=True)
    return is_close


def main(arguments: list[str]) -> int:
    if len(arguments) != 1:
        print(__doc__, file=sys.stderr)
        return 2
    configs = {name: SMALL | config for name, config in MODELS.items()}
    with tempfile.TemporaryDirectory() as root:
        runs = {name: start_assay(arguments[0], name, config, Path(root) / name) for name, config in configs.items()}
        results = [runs[name].wait() == 0 and agrees(name, configs[name], Path(root) / name) for name in configs]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
