"""The settings that an exported graph carries in its metadata, and that an import reads back."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

from hwgen.binning import Binning, Sensor
from hwgen.errors import HwgenError
from hwgen.importing.failures import failing_as
from hwgen.network import Activity, Network
from hwgen.nirgraph import POLARITIES
from hwgen.nirgraph.options import NirOptions
from hwgen.options import EVENTS
from hwgen.schema import parse


@dataclass(frozen=True)
class Recorded:
    options: NirOptions
    binning: Binning | None = None
    dataset: str | None = None
    activity: Activity | None = None


def metadata_of(network: Network) -> dict[str, Any]:
    """Lists are JSON, since HDF5 stores no list of texts as it is."""
    metadata: dict[str, Any] = {
        "hwgen": version("hwgen"),
        "coding": network.coding.name,
        "delta": network.delta,
        "max_ticks": network.max_ticks,
        "classes": json.dumps(network.class_names),
    }
    if binning := network.binning:
        metadata |= {name: value for name, value in asdict(binning).items() if name != "name"}
        metadata |= {"polarity": POLARITIES[0]} if network.input_shape.channels == 2 else {}
    if network.dataset:
        metadata["dataset"] = network.dataset
    if network.activity:
        metadata["activity"] = json.dumps(asdict(network.activity))
    return metadata


def recorded_in(metadata: Mapping[str, Any]) -> Recorded:
    """Other programs' metadata may use the same keys for other things, so it counts for nothing."""
    if "hwgen" not in metadata:
        return Recorded(NirOptions())
    with failing_as("its metadata is damaged", "export the network again"):
        if metadata["coding"] != EVENTS:
            raise HwgenError(
                "it was exported from a network for images, and an import takes events; "
                "use the network's own file"
            )
        whole = {name: int(metadata[name]) for name in ("tick_us", "left", "top", "downscale")}
        sensor, continuous = Sensor(*map(int, metadata["sensor"])), bool(metadata["continuous"])
        binning = Binning(sensor, continuous=continuous, name="events", **whole)
        options = NirOptions(
            tick_us=binning.tick_us,
            polarity=metadata.get("polarity"),
            delta=int(metadata["delta"]),
            max_ticks=int(metadata["max_ticks"]),
            classes=parse(tuple[str, ...], json.loads(metadata["classes"])),
        )
        activity = metadata.get("activity")
        activity = activity and parse(Activity, json.loads(activity))
        return Recorded(options, binning, metadata.get("dataset"), activity)
