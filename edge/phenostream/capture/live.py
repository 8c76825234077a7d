"""The ticks of a camera and a microphone, on the system's monotonic clock."""

import threading
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from phenostream.capture.inlet import Device, Inlet
from phenostream.capture.sampler import TickSampler
from phenostream.capture.source import SourceInfo, Tick
from phenostream.columns import TICK_HZ

TICK_S = 1 / TICK_HZ
MAX_PICTURE_WAIT_S = 1.5 * TICK_S  # a finished tick that is not taken by then has a newer one behind it
MAX_SOUND_WAIT_S = 0.3  # past a tick's end, for its sound; sound servers deliver in bursts under load
MAX_KEPT_SOUND_S = 30.0  # for a caller that stands still; 2.6 MB


class LiveSource:
    """Opens the devices, which must deliver to `sampler`. Tick 0 is when the first tick is asked for."""

    def __init__(self, name: str, devices: Sequence[Device[Any]], sampler: TickSampler) -> None:
        kinds = {device.kind for device in devices}
        self.info = SourceInfo(name, live=True, has_audio="audio" in kinds)
        self._sampler = sampler
        self._changed = threading.Condition()
        self._zero_at: float | None = None
        self._finished_at: deque[float] = deque()  # one for each finished tick, from the sampler's next on
        self._stopped = False
        self._inlets: list[Inlet] = []
        try:
            for device in devices:
                device.open()
                self._inlets.append(Inlet(device, self._on_data, self._on_fault))
        except BaseException:
            self.close()
            raise

    def ticks(self) -> Iterator[Tick]:
        self._zero_at = zero_at = self._zero_at or time.monotonic()
        while not self._stopped:
            for inlet in self._inlets:
                inlet.watch()
            with self._changed:
                due_at = self._finish_ticks(zero_at)
                if not self._finished_at:
                    self._changed.wait(min(due_at - time.monotonic(), TICK_S))
                    continue
                tick = self._sampler.pop(self._finished_at.popleft())
            yield tick

    def stop(self) -> None:
        self._stopped = True

    def close(self) -> None:
        self.stop()
        for inlet in self._inlets:
            inlet.close()

    def _on_data(self, device: Device[Any], data: Any, arrived_at: float) -> None:
        if self._zero_at is not None:
            with self._changed:
                device.deliver(data, arrived_at, self._zero_at)
                self._finish_ticks(self._zero_at)
                if self._finished_at:
                    self._changed.notify()

    def _on_fault(self, at: float, name: str, detail: str) -> None:
        with self._changed:
            self._sampler.add_fault(at - (self._zero_at or at), name, detail)

    def _finish_ticks(self, zero_at: float) -> float:
        """Note the ticks that need wait no longer, drop what is stale, and say when the next is due."""
        sampler, now = self._sampler, time.monotonic()
        while True:
            index = sampler.index + len(self._finished_at)
            waits_s = [self._wait_s(inlet, index) for inlet in self._inlets]
            due_at = zero_at + index * TICK_S + max(waits_s, default=0.0)
            if due_at > now:
                break
            self._finished_at.append(due_at if any(waits_s) else now)
        sampler.drop_pictures(sampler.index + bisect_left(self._finished_at, now - MAX_PICTURE_WAIT_S))
        if len(self._finished_at) > MAX_KEPT_SOUND_S * TICK_HZ:
            sampler.drop_sound(index - round(MAX_KEPT_SOUND_S * TICK_HZ))
        return due_at

    def _wait_s(self, inlet: Inlet, index: int) -> float:
        """How long after its time a tick may still be changed by this device."""
        if self._sampler.is_settled(inlet.device.kind, index):
            return 0.0
        if inlet.device.kind == "video":
            return TICK_S / 2  # frames are stamped on arrival, so a later one belongs to the next tick
        return TICK_S + (MAX_SOUND_WAIT_S if inlet.is_up else 0.0)
