"""How a sensor's events become spikes. The golden model and the gateware share these parameters."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import ClassVar, Literal, NamedTuple

from hwgen.beats import EVENT_FIELDS, HALF_RANGE_US
from hwgen.errors import HwgenError, check_choice, check_range
from hwgen.geometry import Shape
from hwgen.options import DEFAULT_TICK_US

MAX_SENSOR_SIDE = 2 ** EVENT_FIELDS["y"]
MAX_TICK_US = 10_000_000


class Sensor(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


@dataclass(frozen=True)
class Binning:
    """Takes a spike generator's place.

    The input's first pixel covers `downscale` x `downscale` of the sensor's, from `left` and `top`.
    Its channels are OFF and ON, or one for both. A `continuous` core starts again after a decision.
    """

    signed: ClassVar[bool] = False

    sensor: Sensor
    tick_us: int = DEFAULT_TICK_US
    left: int = 0
    top: int = 0
    downscale: int = 1
    continuous: bool = False
    name: Literal["events"] = "events"

    def __post_init__(self) -> None:
        for name, length in self.sensor._asdict().items():
            check_range(f"the sensor's {name}", length, 1, MAX_SENSOR_SIDE)
        check_range("tick_us", self.tick_us, 1, MAX_TICK_US)
        check_range("downscale", self.downscale, 1, MAX_SENSOR_SIDE)
        check_range("the crop's left edge", self.left, 0, self.sensor.width - 1)
        check_range("the crop's top edge", self.top, 0, self.sensor.height - 1)

    def seen(self, shape: Shape) -> tuple[range, range]:
        """The sensor's x and y that reach an input of `shape`. Its last pixels may cover fewer."""
        right, bottom = (length * self.downscale for length in (shape.width, shape.height))
        return (
            range(self.left, min(self.left + right, self.sensor.width)),
            range(self.top, min(self.top + bottom, self.sensor.height)),
        )

    def check(self, shape: Shape, max_ticks: int) -> None:
        check_choice("count of an event input's channels", shape.channels, (1, 2))
        for seen, length in zip(self.seen(shape), (shape.width, shape.height), strict=True):
            if len(seen) <= (length - 1) * self.downscale:
                raise HwgenError(
                    f"an input of {shape.width}x{shape.height} pixels, downscaled by "
                    f"{self.downscale} and cropped at {self.left},{self.top}, does not fit a "
                    f"sensor of {self.sensor}; change --sensor, --downscale or --crop"
                )
        check_range("max_ticks times tick_us", max_ticks * self.tick_us, 1, HALF_RANGE_US - 1)


@dataclass(frozen=True)
class BinningOptions:
    """What a user says of the sensor: its width and height, and the crop's left and top edge."""

    sensor: tuple[int, int] | None = None
    crop: tuple[int, int] | None = None
    downscale: int | None = None
    tick_us: int | None = None
    continuous: bool | None = None

    def __post_init__(self) -> None:
        for name in "sensor", "crop", "downscale", "tick_us":
            value, pair = getattr(self, name), name in ("sensor", "crop")
            numbers = value if pair and isinstance(value, tuple | list) else [value]
            whole = len(numbers) == 1 + pair and all(isinstance(n, Integral) for n in numbers)
            if value is not None and not whole:
                wanted = "two whole numbers" if pair else "a whole number"
                raise HwgenError(f"{name} is {value!r}; it must be {wanted}")

    def binning(self, shape: Shape, own: Binning | None = None) -> Binning:
        """Changes `own`, which by default is a sensor of the input's size.

        Another sensor gets the largest downscale that fits, and a crop around its middle.
        """
        own = own or Binning(Sensor(shape.width, shape.height))
        sensor = Sensor(*map(int, self.sensor or own.sensor))
        downscale, crop = own.downscale, (own.left, own.top)
        if sensor != own.sensor:
            downscale = max(1, min(sensor.width // shape.width, sensor.height // shape.height))
        downscale = downscale if self.downscale is None else int(self.downscale)
        if (sensor, downscale) != (own.sensor, own.downscale):
            spare = sensor.width - shape.width * downscale, sensor.height - shape.height * downscale
            crop = max(spare[0], 0) // 2, max(spare[1], 0) // 2
        left, top = map(int, self.crop or crop)
        return replace(
            own,
            sensor=sensor,
            left=left,
            top=top,
            downscale=downscale,
            tick_us=own.tick_us if self.tick_us is None else int(self.tick_us),
            continuous=own.continuous if self.continuous is None else bool(self.continuous),
        )
