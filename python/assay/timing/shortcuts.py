"""Refuses a call whose output is right, but which does less work while it is timed than it would in use."""

import ctypes
import math
from collections.abc import Callable

import torch

from assay.binary import Unavailable
from assay.results import Refused
from assay.timing.batch import Batch, capture_stream, driver
from assay.timing.checks import OTHER_STREAM_REMEDY
from assay.timing.sampling import event, time_once
from assay.timing.tensors import Arguments

ROUNDS = 8
SLOWER = 1.2
EVENT_JITTER_S = 3e-6
STREAM_JITTER_S = 15e-6
PLAIN_LAUNCH_GAP_S = 3e-6
# About 5 ms, in which the host queues the whole call.
HOLD_CYCLES = 10_000_000


def always_slower(time_pair: Callable[[int], tuple[float, float]], slack_s: float) -> tuple[float, float] | None:
    """The best time of the first and the worst of the second, if they are well apart. Noise seldom does that."""
    best_s, worst_s = math.inf, 0.0
    for number in range(ROUNDS):
        first_s, second_s = time_pair(number)
        best_s, worst_s = min(best_s, first_s), max(worst_s, second_s)
        if best_s < SLOWER * worst_s + slack_s:
            return None
    return best_s, worst_s


def refuse_thinner_calls(nodes: int, calls: int, nodes_of_one: int) -> None:
    """Calls share memory, so one that skips its work can still hand back a right result."""
    if nodes < calls * nodes_of_one:
        raise Refused(
            "cached_output", f"one call launches {nodes_of_one} kernels, but {calls} calls launch only {nodes}."
        )


def order_context(call: str, mark: torch.cuda.Event) -> None:
    """If it failed unseen, both timings would be near zero, and any call would pass."""
    context = ctypes.c_void_p()
    driver().cuCtxGetCurrent(ctypes.byref(context))
    if status := getattr(driver(), call)(context, ctypes.c_void_p(mark.cuda_event)):
        raise Unavailable(f"Work on other streams cannot be ruled out: {call} gave error {status}. Pass graph=False.")


def time_after_return(batch: Batch) -> float:
    """How long any stream stays busy once a plain launch has returned. A graph is timed from its start."""
    start, stop, joined = event(), event(), event()
    # An idle stream of our own, so that an event on it marks the moment when it is recorded.
    watch = capture_stream(batch.copies[0].device)
    # Drivers before 555 cannot hold every stream, so there work can end unseen while the host is still in the call.
    can_hold = hasattr(driver(), "cuCtxWaitEvent")
    torch.cuda.synchronize()
    if can_hold:
        with torch.cuda.stream(watch):
            torch.cuda._sleep(HOLD_CYCLES)
    start.record(watch)
    if can_hold:
        order_context("cuCtxWaitEvent", start)
    batch.launch()
    if not batch.graph:
        start = event(watch)
    if can_hold:
        order_context("cuCtxRecordEvent", joined)
        watch.wait_event(joined)
    else:
        torch.cuda.synchronize()
    stop.record(watch)
    torch.cuda.synchronize()
    return float(start.elapsed_time(stop)) * 1e-3


def refuse_work_outside_graph(plain: Batch, graphed: Batch) -> None:
    """Once a plain call has returned, the GPU cannot have more left to do than the whole graph takes."""
    slack_s = STREAM_JITTER_S + graphed.nodes * PLAIN_LAUNCH_GAP_S
    if always_slower(lambda _: (time_after_return(plain), time_after_return(graphed)), slack_s):
        raise Refused("other_stream", f"a plain call does more on the GPU than is timed. {OTHER_STREAM_REMEDY}")


def refuse_memory_of_inputs(single: Batch, original: Arguments, *, all_streams: bool) -> None:
    """A cache that knows its inputs by their values is always right. Only its time on new values shows it."""

    def time_on(seed: int) -> float:
        # Made again each time, so that both timings find the caches alike.
        single.copies[0].restore(original.varied(seed))
        torch.cuda.synchronize()
        return time_once(single.launch, all_streams=all_streams)

    # The checks have shown it the values of seed 1.
    if times := always_slower(lambda number: (time_on(number + 2), time_on(number + 2)), EVENT_JITTER_S):
        new_us, met_us = (seconds * 1e6 for seconds in times)
        raise Refused("cached_output", f"it takes {new_us:,.1f} us on new values, and {met_us:,.1f} us on old ones.")
