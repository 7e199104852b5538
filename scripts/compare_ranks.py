#!/usr/bin/env python3
"""Holds a mixture of experts that is split over NCCL against the same model on one rank. Needs a GPU, NCCL and mpirun.

usage: compare_ranks.py ASSAY

The ranks share GPU 0. What is compared is the sample of the logits after a prompt that `assay measure generation`
records. A stated skew chooses the experts, so that no near tie can go another way on other ranks.
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

MODEL = (
    "qwen3-30b-a3b:layers=2,hidden_size=512,heads=8,kv_heads=2,vocab_size=1000,"
    "experts=16,experts_per_token=4,expert_ffn_size=128,shared_ffn_size=96"
)
SIZES = "--input-tokens 70 --output-tokens 3 --concurrency 2 --routing-skew 2 --device 0"
TOLERANCE = 0.03
# Each has its tasks and its options. The last is one rank's share with no communication, and so must differ.
RUNS = {
    "whole": (1, ""),
    "whole_experts": (2, "--expert-parallel"),
    "sliced_experts": (2, ""),
    "share": (1, "--expert-parallel --gpus 2"),
}


def start(assay: str, output: Path, tasks: int, options: str) -> subprocess.Popen[bytes]:
    launcher = f"mpirun --allow-run-as-root --oversubscribe --bind-to none -n {tasks}".split() if tasks > 1 else []
    command = [assay, "measure", "generation", "--model", MODEL, *SIZES.split(), *options.split(), "-o", str(output)]
    return subprocess.Popen(launcher + command, stdout=subprocess.DEVNULL)


def logits_in(folder: Path) -> list[float]:
    lines = [json.loads(line) for path in folder.glob("*.jsonl") for line in path.read_text().splitlines()]
    records = [line for line in lines if line.get("status") == "ok" and "logits_sample" in line.get("detail", {})]
    return records[0]["detail"]["logits_sample"] if records else []


def main(arguments: list[str]) -> int:
    if len(arguments) != 1:
        print(__doc__, file=sys.stderr)
        return 2
    with tempfile.TemporaryDirectory() as root:
        for name in RUNS:
            (Path(root) / name).mkdir()
        for run in [start(arguments[0], Path(root) / name / "run.jsonl", *how) for name, how in RUNS.items()]:
            run.wait()
        logits = {name: logits_in(Path(root) / name) for name in RUNS}
    if missing := [name for name, sample in logits.items() if not sample]:
        print(f"FAIL: no logits from {', '.join(missing)}")
        return 1
    whole = logits.pop("whole")
    errors = {name: math.dist(sample, whole) / math.hypot(*whole) for name, sample in logits.items()}
    passes = {name: error > 10 * TOLERANCE if name == "share" else error <= TOLERANCE for name, error in errors.items()}
    for name, error in errors.items():
        print(f"{name}: error {error:.4f}: {'pass' if passes[name] else 'FAIL'}")
    return 0 if all(passes.values()) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
