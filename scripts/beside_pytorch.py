#!/usr/bin/env python3
"""Runs assay and PyTorch on the same GPU, on the same work, and prints every ratio. Above 1 means assay is faster.

Both sides use random inputs and the schedules of docs/method.md. PyTorch's GEMM has the shape that assay chose. Its
norm, layer, experts and decode steps go through torch.compile, with and without programmatic dependent launch, and its
attention through cuDNN and FlashAttention; the faster one counts. Its KV cache is contiguous and its routing is not
timed, both of which favour it.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

Record = dict[str, Any]
Call = Callable[[], object]

# The arguments of `assay measure` that give the records whose ids start so.
MEASUREMENTS = {
    **{name: [name] for name in ("memory", "gemm.bf16", "gemm.fp8", "qknorm", "layer", "decode", "attention")},
    "moe": ["moe", "--dtype", "bf16"],
    "serving": ["generation", "--model", "llama3.1-8b", "--concurrency", "8,32,128"],
}
# Hidden size, heads, KV heads and FFN width; layers; vocabulary.
DENSE_MODELS = {
    "qwen2.5-7b": ((3584, 28, 4, 18944), 28, 152064),
    "llama3.1-8b": ((4096, 32, 8, 14336), 32, 128256),
}
# As assay takes a sustained figure on a card that has been idle, which compiling leaves it.
SUSTAINED_LEAD_S = 6
SUSTAINED_WINDOW_S = 3
HEAD_SIZE = 128


def noise(*shape: int, deviation: float = 1.0) -> Tensor:
    return torch.empty(shape, device="cuda", dtype=torch.bfloat16).normal_(std=deviation)


def compilations(function: Callable[..., Tensor], **options: bool) -> list[Callable[..., Tensor]]:
    settings = [options | {"triton.enable_pdl": uses_pdl} for uses_pdl in (False, True)]
    return [torch.compile(function, dynamic=False, options=setting) for setting in settings]


def sample_seconds(calls: Sequence[Call], warmups: int, samples: int, rest_s: float = 0) -> list[float]:
    calls[0]()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        # Holding the results gives each call an output of its own.
        results = [call() for call in calls]
    time.sleep(rest_s)
    times = []
    for _ in range(warmups + samples):
        events = [torch.cuda.Event(enable_timing=True) for _ in range(2)]
        events[0].record()
        graph.replay()
        events[1].record()
        events[1].synchronize()
        times.append(events[0].elapsed_time(events[1]) * 1e-3 / len(results))
    return times[warmups:]


def seconds_per_call(calls: Sequence[Call]) -> float:
    return statistics.median(sample_seconds(calls, 2, 15))


def paced_seconds(candidates: Sequence[Call], record: Record) -> float:
    """Of the candidate that is fastest in a short look: a burst's median, or the mean once power has settled."""
    looks = [(statistics.median(sample_seconds([call], 2, 7, rest_s=0.25)), call) for call in candidates]
    estimate, call = min(looks, key=lambda look: look[0])
    if record["conditions"].get("timing") == "burst":
        return statistics.median(sample_seconds([call] * max(1, round(1e-3 / estimate)), 2, 10, rest_s=0.25))
    calls = max(1, round(0.1 / estimate))
    warmups, samples = (round(s / (calls * estimate)) for s in (SUSTAINED_LEAD_S, SUSTAINED_WINDOW_S))
    return statistics.mean(sample_seconds([call] * calls, warmups, samples))


def stream(record: Record) -> float | None:
    if not record["detail"]["headline"]:
        return None
    arrays = [torch.randn(record["conditions"]["size_bytes"] // 4, device="cuda") for _ in range(3)]

    def rate(values: int) -> float:
        x, y, out = (array[:values] for array in arrays)
        work: dict[str, tuple[int, Call]] = {
            "memory.read": (1, x.sum),
            "memory.write": (1, lambda: out.fill_(1.5)),
            "memory.copy": (2, lambda: torch.mul(x, 1, out=out)),
            "memory.triad": (3, lambda: torch.add(x, y, alpha=0.4, out=out)),
        }
        touched, call = work[record["id"]]
        return float(touched * x.nbytes / statistics.median(sample_seconds([call] * 4, 2, 7, rest_s=0.25)))

    # Like assay, it gets the best of several sizes.
    return max(map(rate, (len(arrays[0]), 1 << 30, 1 << 29)))


def gemm(record: Record) -> float:
    m, n, k = map(int, record["conditions"]["shape"].split("x"))
    a, b, out, unit = noise(m, k), noise(n, k), noise(m, n), torch.ones((), device="cuda")
    a8, b8 = a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn)
    calls: dict[str, Call] = {
        "gemm.bf16": lambda: torch.mm(a, b.T, out=out),
        "gemm.fp8": lambda: torch._scaled_mm(a8, b8.T, unit, unit, out_dtype=out.dtype, use_fast_accum=True, out=out),
    }
    return 2 * m * n * k / paced_seconds([calls[record["id"]]], record)


def scaled_rms(x: Tensor, scale: float) -> Tensor:
    wide = x.float()
    return (wide * (scale * (wide.square().mean(-1, keepdim=True) + 1e-6).rsqrt())).bfloat16()


def qknorm(record: Record) -> float | None:
    path, rows, timing = (record["conditions"][key] for key in ("path", "m", "timing"))
    if rows not in ((1, 32, 128, 1024, 4096, 32768) if timing == "replay" else (4096, 32768)):
        return None
    if record["conditions"].keys() != {"path", "m", "timing"}:
        return None
    columns = slice(0, 8192) if path == "q" else slice(8192, 9216)
    useful_bytes = 4 * rows * record["detail"]["n"]

    def call_on_new_input(norm: Callable[..., Tensor]) -> Call:
        view = noise(rows, 10240)[:, columns]
        return lambda: [norm(view, record["detail"]["scale"])][: timing != "replay"]

    def seconds(norm: Callable[..., Tensor]) -> float:
        if timing == "replay":
            return seconds_per_call([call_on_new_input(norm)] * 32)
        return seconds_per_call([call_on_new_input(norm) for _ in range(max(2, (800 << 20) // useful_bytes))])

    best_s = min(map(seconds, compilations(scaled_rms)))
    return best_s if timing == "replay" else float(useful_bytes / best_s)


def random_layer(hidden: int, heads: int, kv_heads: int, ffn: int) -> dict[str, Tensor]:
    shapes = {
        "qkv": ((heads + 2 * kv_heads) * HEAD_SIZE, hidden),
        "output": (hidden, heads * HEAD_SIZE),
        "gate_up": (2 * ffn, hidden),
        "down": (hidden, ffn),
    }
    gains = {name: noise(hidden) for name in ("attention_gain", "ffn_gain")}
    return gains | {name: noise(*shape, deviation=shape[1] ** -0.5) for name, shape in shapes.items()}


def forward(x: Tensor, weights: dict[str, Tensor], turns: Tensor, cache: list[Tensor] | None) -> Tensor:
    """One pre-norm layer. `turns` is RoPE's cosines and sines; `cache` is keys and values, whose last slot is new."""

    def project_normed(value: Tensor, gain: str, matrix: str) -> Tensor:
        return functional.rms_norm(value, value.shape[-1:], weights[gain], 1e-6) @ weights[matrix].T

    def rotate(value: Tensor) -> Tensor:
        first, second = value.chunk(2, -1)
        return torch.cat([first * turns[0] - second * turns[1], second * turns[0] + first * turns[1]], -1)

    fused = project_normed(x, "attention_gain", "qkv").unflatten(-1, (-1, HEAD_SIZE)).transpose(1, 2)
    heads = weights["output"].shape[1] // HEAD_SIZE
    keys, values = fused[:, heads:].chunk(2, 1)
    keys = rotate(keys)
    if cache is not None:
        last = torch.full([1], cache[0].shape[2] - 1, device=x.device)
        keys, values = cache[0].index_copy_(2, last, keys), cache[1].index_copy_(2, last, values)
    queries = rotate(fused[:, :heads])
    mixed = functional.scaled_dot_product_attention(queries, keys, values, is_causal=cache is None, enable_gqa=True)
    x = x + mixed.transpose(1, 2).flatten(2) @ weights["output"].T
    gate, up = project_normed(x, "ffn_gain", "gate_up").chunk(2, -1)
    return x + (functional.silu(gate) * up) @ weights["down"].T


def prefill(record: Record) -> float | None:
    conditions, shape = record["conditions"], record["detail"]["shape"]
    if conditions["dtype"] != "bf16" or "kernels" in conditions:
        return None
    share = [max(1, shape[key] // conditions["tp"]) for key in ("heads", "kv_heads", "ffn_size")]
    weights = random_layer(shape["hidden_size"], *share)
    x = noise(conditions["batch"], conditions["tokens"], shape["hidden_size"])
    turns = noise(2, conditions["tokens"], HEAD_SIZE // 2)

    def run(layer: Callable[..., Tensor]) -> None:
        layer(x, weights, turns, None)

    return float(record["work"]["flop"] / paced_seconds([partial(run, each) for each in compilations(forward)], record))


def decode_steps(model: str, batch: int, context: int, **options: bool) -> list[Call]:
    shape, depth, vocabulary = DENSE_MODELS[model]
    hidden, kv_heads = shape[0], shape[2]
    layers = [
        (random_layer(*shape), [noise(batch, kv_heads, context, HEAD_SIZE) for _ in range(2)]) for _ in range(depth)
    ]
    head, embedded, turns = noise(vocabulary, hidden), noise(batch, 1, hidden), noise(2, 1, HEAD_SIZE // 2)

    def next_tokens(layer: Callable[..., Tensor]) -> Tensor:
        x = embedded
        for weights, cache in layers:
            x = layer(x, weights, turns, cache)
        return (functional.rms_norm(x, [hidden]) @ head.T).argmax(-1)

    return [partial(next_tokens, layer) for layer in compilations(forward, **options)]


def decode(record: Record) -> float | None:
    if record["conditions"] != {"model": "qwen2.5-7b", "weights": "bf16", "context": 1024}:
        return None
    return 1 / paced_seconds(decode_steps("qwen2.5-7b", 1, 1024, coordinate_descent_tuning=True), record)


def batched_decode(record: Record) -> float | None:
    """A step at the mean context of the run."""
    conditions = record["conditions"]
    usual = {"model", "dtype", "gpus", "tp", "pp", "concurrency", "input_tokens", "output_tokens"}
    if conditions.keys() != usual or conditions["model"] not in DENSE_MODELS:
        return None
    if (conditions["dtype"], conditions["gpus"]) != ("bf16", 1):
        return None
    batch, context = conditions["concurrency"], conditions["input_tokens"] + conditions["output_tokens"] // 2
    steps = decode_steps(conditions["model"], batch, context, coordinate_descent_tuning=batch == 1)
    return float(batch / min(seconds_per_call([step]) for step in steps))


def attention(record: Record) -> float | None:
    conditions, shape, is_prefill = record["conditions"], record["detail"]["shape"], record["id"].endswith("prefill")
    length_key = "tokens" if is_prefill else "context"
    if conditions.keys() != {"model", "dtype", "batch", length_key} or "window_tokens" in record["detail"]:
        return None
    batch, length, calls = conditions["batch"], conditions[length_key], record["detail"]["calls_per_sample"]
    queries = noise(batch, shape["heads"], length if is_prefill else 1, shape["head_dim"])
    caches = [
        noise(2, batch, shape["kv_heads"], length, shape["head_dim"]) for _ in range(1 if is_prefill else calls // 2)
    ]

    def attend(cache: Tensor) -> None:
        functional.scaled_dot_product_attention(queries, cache[0], cache[1], is_causal=is_prefill, enable_gqa=True)

    def seconds(back_end: SDPBackend) -> float:
        with sdpa_kernel(back_end):
            return seconds_per_call([partial(attend, caches[call % len(caches)]) for call in range(calls)])

    best_s = min(map(seconds, (SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION)))
    return float(record["work"]["flop" if is_prefill else "bytes"] / best_s)


def run_experts(x: Tensor, gate_up: Tensor, down: Tensor, routing: dict[str, Tensor]) -> Tensor:
    both = torch._grouped_mm(x.index_select(0, routing["tokens"]), gate_up.mT, offs=routing["ends"])
    gate, up = both.chunk(2, -1)
    results = torch._grouped_mm(functional.silu(gate) * up, down.mT, offs=routing["ends"])
    return (results[routing["places"]] * routing["shares"]).sum(1)


def moe(record: Record) -> float | None:
    tokens = record["conditions"]["tokens"]
    # With fewer, the experts that are visited differ too much from draw to draw.
    if record["conditions"] != {"model": "qwen3-30b-a3b", "dtype": "bf16", "tokens": tokens} or tokens < 128:
        return None
    hidden, width, experts, per_token = 2048, 768, 128, 8
    gate_up = noise(experts, 2 * width, hidden, deviation=hidden**-0.5)
    down = noise(experts, hidden, width, deviation=width**-0.5)
    logits, chosen = noise(tokens, experts).topk(per_token)
    in_order, choices = chosen.flatten().sort()
    routing = {
        "tokens": choices // per_token,
        "ends": torch.searchsorted(in_order, torch.arange(experts, device="cuda"), right=True, out_int32=True),
        "places": choices.argsort().view_as(chosen),
        "shares": logits.softmax(-1).unsqueeze(-1),
    }
    x = noise(tokens, hidden)

    def run(layer: Callable[..., Tensor]) -> None:
        layer(x, gate_up, down, routing)

    calls = record["detail"]["calls_per_sample"]
    best_s = min(seconds_per_call([partial(run, each)] * calls) for each in compilations(run_experts))
    return float(record["work"]["flop"] / best_s)


PEERS: dict[str, Callable[[Record], float | None]] = {
    **{f"memory.{name}": stream for name in ("read", "write", "copy", "triad")},
    **{"gemm.bf16": gemm, "gemm.fp8": gemm, "qknorm": qknorm, "layer.prefill": prefill, "decode": decode},
    **{"attention.prefill": attention, "attention.decode": attention, "moe": moe},
    "serving.decode_throughput": batched_decode,
}


def print_ratios(run: Path, only: list[str]) -> None:
    this_gpu = f"GPU-{torch.cuda.get_device_properties(0).uuid}"
    for line in run.read_text().splitlines():
        record = json.loads(line)
        if record["type"] != "record" or record["status"] != "ok" or not record["id"].startswith(tuple(only)):
            continue
        # A whole model's records name only the kind of GPU.
        subject = record["subject"]
        if subject["gpu"] != this_gpu if "gpu" in subject else subject["name"] != torch.cuda.get_device_name():
            raise SystemExit(f"{run} was measured on another GPU; leave out --run to measure this one")
        peer = PEERS[record["id"]](record) if record["id"] in PEERS else None
        torch.cuda.empty_cache()
        if peer is not None:
            # The driver erases what was freed, which takes bandwidth from the next peer.
            time.sleep(0.5)
            ratio = peer / record["value"] if record["unit"] == "s" else record["value"] / peer
            work = " ".join([record["id"], *(f"{key}={value}" for key, value in record["conditions"].items())])
            print(
                f"{ratio:6.3f}x  assay {record['value']:9.4g}  PyTorch {peer:9.4g} {record['unit']:8} {work}",
                flush=True,
            )


def measure(assay: str, only: list[str], folder: Path) -> list[Path]:
    names = [name for name in MEASUREMENTS if any(name.startswith(each) or each.startswith(name) for each in only)]
    if not names:
        raise SystemExit(f"--only names nothing that is compared; use any of {', '.join(MEASUREMENTS)}")
    runs = [folder / f"{name}.jsonl" for name in names]
    for name, run in zip(names, runs, strict=True):
        subprocess.run([assay, "measure", *MEASUREMENTS[name], "--device", "0", "-o", str(run)], check=True)
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assay", default="build/assay", help="the binary")
    parser.add_argument(
        "--run", type=Path, nargs="+", help="runs just measured on this GPU, instead of measuring again"
    )
    parser.add_argument("--only", nargs="+", default=[""], metavar="ID", help="ids, or their beginnings")
    options = parser.parse_args()
    torch._dynamo.config.recompile_limit = 128
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        runs = options.run or measure(options.assay, options.only, Path(folder))
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
        for run in runs:
            print_ratios(run, options.only)


if __name__ == "__main__":
    main()
