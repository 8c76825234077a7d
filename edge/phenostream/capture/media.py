"""The ticks of a file or a pipe, whose own timestamps are the clock."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from phenostream.capture.container import Media
from phenostream.capture.duration import MAX_DURATION_S, believable_duration_s, too_long
from phenostream.capture.sampler import TickSampler
from phenostream.capture.sound import SoundDecoder
from phenostream.capture.source import SourceInfo, Tick, Viewing
from phenostream.capture.timeline import Stamped, Timeline
from phenostream.capture.video import VideoDecoder
from phenostream.columns import TICK_HZ

END_ROUNDING_S = 0.00075  # Matroska rounds its stamps to milliseconds, which must not add a tick


class Packets(Protocol):
    """Hands out each stream's packets separately, however they are interleaved."""

    media: Media
    timeline: Timeline

    def take(self, kind: str, tick_s: float) -> Stamped | None:
        """The next "video" or "audio" packet; None if the tick at `tick_s` should not wait for one."""

    def has_ended(self, kind: str) -> bool: ...

    def captured_at(self) -> float | None:
        """When the last of what was taken so far arrived, if that means anything."""

    def is_late(self) -> bool:
        """Whether what was taken so far comes from a real-time stream and has waited too long."""

    def stop(self) -> None: ...

    def close(self) -> None: ...


@dataclass
class _Track:
    """A stream with no decoder is still read, so that the ticks are the same whatever is decoded."""

    kind: str
    decoder: VideoDecoder | SoundDecoder | None
    latest_s: float = -math.inf
    end_s: float = 0.0
    ended: bool = False


class MediaSource:
    def __init__(self, name: str, packets: Packets, viewing: Viewing, *, live: bool, audio: bool) -> None:
        self._packets = packets
        self._sampler = sampler = TickSampler()
        self._stopped = False
        media = packets.media
        self._tracks = []
        if media.video is not None:
            self._tracks.append(_Track("video", VideoDecoder.of(media.video, sampler, viewing)))
        if media.audio is not None:
            sound = SoundDecoder(media.audio, sampler, gather=not live) if audio else None
            self._tracks.append(_Track("audio", sound))
        self.info = SourceInfo(
            name,
            live,
            has_audio=audio and media.audio is not None,
            duration_s=None if live else believable_duration_s(media),
        )

    def ticks(self) -> Iterator[Tick]:
        sampler = self._sampler
        while True:
            for track in self._tracks:
                self._advance(track)
            if self._stopped or (self._is_past_the_end() and not sampler.has_faults):
                return
            if sampler.time_s > MAX_DURATION_S and not self.info.live:  # it declared less than it holds
                raise too_long(self.info.name)
            if self._packets.is_late():
                sampler.drop_pictures(before=sampler.index + 1)
            yield sampler.pop(self._packets.captured_at())

    def stop(self) -> None:
        self._stopped = True
        self._packets.stop()

    def close(self) -> None:
        self.stop()
        self._packets.close()

    def _advance(self, track: _Track) -> None:
        """Read one stream as far as the next tick needs."""
        while not (track.ended or self._stopped or self._is_settled(track)):
            stamped = self._packets.take(track.kind, self._sampler.time_s)
            if stamped is None:
                if self._packets.has_ended(track.kind):
                    self._finish(track)
                return
            if stamped.fault is not None:
                self._report(track, stamped.fault)
            # The latest packet and not the longest: MP4 stores a gap as the length of some earlier frame.
            if stamped.time_s >= track.latest_s and not stamped.packet.is_discard:
                track.latest_s, track.end_s = stamped.time_s, stamped.end_s
            if track.decoder is not None:
                track.decoder.add(stamped.packet, stamped.time_s)

    def _report(self, track: _Track, detail: str) -> None:
        time_s = self._sampler.time_s
        if track.kind == "video":
            self._sampler.add_fault(time_s, "video_damaged", detail, recurs=True)
        else:  # sound may be read ahead of the ticks
            self._sampler.add_fault(max(time_s, track.latest_s), "sound_damaged", detail, recurs=True)

    def _is_settled(self, track: _Track) -> bool:
        if track.decoder is None:
            return track.end_s > self._sampler.time_s + END_ROUNDING_S
        index = track.decoder.wanted_tick if isinstance(track.decoder, SoundDecoder) else self._sampler.index
        return self._sampler.is_settled(track.kind, index)

    def _finish(self, track: _Track) -> None:
        track.ended = True
        if track.decoder is not None:
            track.decoder.finish()
        if isinstance(track.decoder, SoundDecoder):  # packets count an encoder's padding; the decoder cuts it
            track.end_s = min(track.end_s, track.decoder.end_s)
        if all(track.ended for track in self._tracks):
            end_s = max(track.end_s for track in self._tracks)
            if reason := self._packets.timeline.shortfall(end_s):
                last_tick_s = max(self._sampler.time_s, end_s - 1 / TICK_HZ)
                self._sampler.add_fault(min(end_s, last_tick_s), "cut_off", reason)

    def _is_past_the_end(self) -> bool:
        time_s = self._sampler.time_s + END_ROUNDING_S
        return all(track.ended and track.end_s <= time_s for track in self._tracks)
