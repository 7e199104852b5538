"""Measures a GPU's roofs once, and keeps the run."""

import csv
import fcntl
import functools
import json
import os
import sys
from pathlib import Path

import torch

from assay import binary
from assay.timing.sensors import read_sensors, uuid_of

# The quick check reads too short an array to reach the roof.
SELECTION = ("memory.read", "quick", "tensor.tf32", "tensor.int8", "vector.fp64", "--bursts-only")
NEEDED = {"memory.read", "memory.write", "memory.copy", "memory.l2", "launch.graph_node", "vector.fp32"}
HOST_TRANSFERS = {"memory.h2d", "memory.d2h"}


@functools.cache
def roofs_of(device: torch.device) -> Path:
    """Another power limit or another release of assay gives other roofs, and so another file."""
    version = binary.run("--version").stdout.split()[1]
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "assay" / "roofs"
    folder.mkdir(parents=True, exist_ok=True)
    run = folder / f"{uuid_of(device)}-{read_sensors(device).power_limit_w or 0:.0f}W-{version}.jsonl"
    with run.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not run.exists():
            measure_roofs(device, run)
    return run


def measure_roofs(device: torch.device, run: Path) -> None:
    """Roofs that came out low would flatter every later kernel, so they are kept only from an idle, healthy GPU."""
    torch.cuda.synchronize(device)
    torch.cuda.empty_cache()
    refuse_busy_gpu(device)
    print(f"assay: measuring the roofs of {torch.cuda.get_device_name(device)}, once, into {run}", file=sys.stderr)
    draft = run.with_suffix(".part")
    done = binary.run("measure", *SELECTION, f"--device={device.index}", f"--output={draft}", "--overwrite", warn=False)
    refuse_busy_gpu(device)
    refuse_low_roofs(draft, done.stderr)
    draft.replace(run)


def refuse_low_roofs(run: Path, log: str = "") -> None:
    rows = list(csv.DictReader(binary.run("show", str(run), "--csv", warn=False).stdout.splitlines()))
    if missing := NEEDED - {row["id"] for row in rows if row["status"] == "ok"}:
        raise binary.Unavailable(f"The roofs lack {', '.join(sorted(missing))}. See {run}.\n{log}")
    # This process is on the GPU too, so a low figure is called inconclusive, and not a failure.
    doubted = {row["id"] for row in rows if row["expected"] and row["verdict"] in ("fail", "inconclusive")}
    if low := doubted - HOST_TRANSFERS:
        raise binary.Unavailable(
            f"This GPU is slower than a sound one at {', '.join(sorted(low))}, and low roofs flatter a kernel. "
            f'Run `assay` to check it, or pass roofs="{run}" to use them anyway.'
        )


def refuse_busy_gpu(device: torch.device) -> None:
    if (read_sensors(device).processes or 0) > 1:
        raise binary.Unavailable(
            "Another process is using this GPU, so its roofs cannot be measured. Stop it, or pass roofs= a run that "
            "`assay measure quick -o run.jsonl` made on an idle one."
        )


def given_roofs(file: binary.PathLike, gpu: str) -> Path:
    run = Path(file).resolve()
    measured_on = json.loads(binary.run("roofline", str(run), "--json", warn=False).stdout)["roofs"]["gpu"]
    if measured_on != gpu:
        raise binary.InputError(f"{file} holds the roofs of {measured_on}, and this GPU is {gpu}. Leave out roofs=.")
    return run
