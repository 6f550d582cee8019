"""Recordings of event cameras, from files and arrays."""

from hwgen.beats import Recordings, pack_events, recordings_of
from hwgen.binning import Sensor


def as_recordings(given, sensor: Sensor) -> Recordings:
    return recordings_of(pack_events(r["t"], r["x"], r["y"], r["p"]) for r in given)
