"""Takes samples on the schedules of assay's own harness, which docs/method.md describes."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch

from assay.results import Refused, Timing
from assay.timing.sensors import Readings, SensorWatch, read_sensors

REST_S = 0.25
BURST_SAMPLE_S = 1e-3
BURST_WARMUPS = 2
BURST_SAMPLES = 10
LEAD_S = 2.0
# A cool chip leaks less, and so holds a higher clock for its first seconds.
WARMING_S = 4.0
COOLS_IN_S = 20.0
WINDOW_S = 3.0
PATIENCE_S = 12.0
MOST_OVER_LIMIT = 1.01
SUSTAINED_SAMPLE_S = 0.1
SUSTAINED_SAMPLES = 10
# About 0.1 ms, in which the host queues the sample, so that the GPU never waits for it between the events.
HEAD_START_CYCLES = 200_000

last_loaded_s: dict[torch.device, float] = {}


@dataclass(frozen=True)
class Samples:
    seconds: list[float]  # Of one call.
    timing: Timing
    readings: Readings

    @property
    def time_s(self) -> float:
        """Under a power limit the clock swings, and only the total time counts."""
        return statistics.median(self.seconds) if self.timing == "burst" else statistics.fmean(self.seconds)

    @property
    def spread(self) -> float:
        middle = statistics.median(self.seconds)
        return 1.4826 * statistics.median(abs(each - middle) for each in self.seconds) / self.time_s


def event(stream: torch.cuda.Stream | None = None) -> torch.cuda.Event:
    made = torch.cuda.Event(enable_timing=True)
    made.record(stream)
    return made


def time_once(launch: Callable[[], object], *, all_streams: bool = False) -> float:
    start, stop = event(), event()
    # The head start would hide the work of another stream.
    if not all_streams:
        torch.cuda._sleep(HEAD_START_CYCLES)
    start.record()
    launch()
    if all_streams:
        torch.cuda.synchronize()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) * 1e-3


def glance(launch: Callable[[], object], *, all_streams: bool = False) -> float:
    return statistics.median(time_once(launch, all_streams=all_streams) for _ in range(3))


def take_burst(sample: Callable[[], float], device: torch.device) -> Samples:
    torch.cuda.synchronize()
    time.sleep(REST_S)
    seconds = [sample() for _ in range(BURST_WARMUPS + BURST_SAMPLES)]
    return Samples(seconds[BURST_WARMUPS:], "burst", read_sensors(device))


def settle(
    sample: Callable[[], float], readings_since: Callable[[float], Readings], lead_s: float, now: Callable[[], float]
) -> Samples:
    """Samples until the latest window's mean power is at the limit or under it. Without a sensor, time decides."""
    opens_s = now() + lead_s
    while now() < opens_s:
        sample()
    window: list[tuple[float, float]] = []  # When each sample began, and its figure.
    while True:
        window.append((now(), sample()))
        from_s = window[0][0]
        if len(window) < SUSTAINED_SAMPLES or now() - from_s < WINDOW_S:
            continue
        readings = readings_since(from_s)
        if (readings.power_w or 0) <= MOST_OVER_LIMIT * (readings.power_limit_w or math.inf):
            return Samples([seconds for _, seconds in window], "sustained", readings)
        if from_s - opens_s > PATIENCE_S:
            raise Refused("unsettled", "the GPU's power stays over its limit, so this rate would not last.")
        del window[0]


def take_sustained(launch: Callable[[], object], calls: int, device: torch.device, *, all_streams: bool) -> Samples:
    launches = math.ceil(SUSTAINED_SAMPLE_S / glance(launch, all_streams=all_streams))

    def load() -> None:
        for _ in range(launches):
            launch()

    def sample() -> float:
        return time_once(load, all_streams=all_streams) / launches / calls

    is_cool = time.monotonic() - last_loaded_s.get(device, -math.inf) > COOLS_IN_S
    with SensorWatch(device) as watch:
        samples = settle(sample, watch.mean_since, LEAD_S + WARMING_S * is_cool, time.monotonic)
    last_loaded_s[device] = time.monotonic()
    return samples
