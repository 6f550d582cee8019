"""The shapes of feature maps, and the windows that slide over them."""

from dataclasses import dataclass
from typing import NamedTuple

from hwgen.errors import HwgenError


class Shape(NamedTuple):
    height: int
    width: int
    channels: int

    @property
    def size(self) -> int:
        return self.height * self.width * self.channels

    def __str__(self) -> str:
        return f"{self.height}x{self.width}x{self.channels}"


@dataclass(frozen=True)
class Span:
    """A sliding window along one axis, with the padding before and after the map."""

    kernel: int
    stride: int = 1
    before: int = 0
    after: int = 0

    def __post_init__(self) -> None:
        if self.kernel < 1 or self.stride < 1:
            raise HwgenError(f"kernel {self.kernel} and stride {self.stride} must be 1 or more")
        for padding in self.before, self.after:
            if not 0 <= padding < self.kernel:
                raise HwgenError(
                    f"padding {padding} must be 0 to {self.kernel - 1} for kernel {self.kernel}"
                )

    def positions(self, length: int) -> int:
        return (length + self.before + self.after - self.kernel) // self.stride + 1

    def last_input(self, position: int) -> int:
        """The index of the last input that the window covers at `position`."""
        return position * self.stride - self.before + self.kernel - 1


@dataclass(frozen=True)
class Window:
    rows: Span
    columns: Span

    @classmethod
    def square(cls, kernel: int, stride: int = 1, padding: int = 0) -> "Window":
        span = Span(kernel, stride, padding, padding)
        return cls(span, span)

    @classmethod
    def whole(cls, shape: Shape) -> "Window":
        """The window of a dense layer: all of the map, at one position."""
        return cls(Span(shape.height), Span(shape.width))

    @property
    def area(self) -> int:
        return self.rows.kernel * self.columns.kernel

    def output(self, shape: Shape, channels: int) -> Shape:
        height, width = self.rows.positions(shape.height), self.columns.positions(shape.width)
        if height < 1 or width < 1:
            raise HwgenError(
                f"a {self.rows.kernel}x{self.columns.kernel} kernel does not fit its "
                f"{shape.height}x{shape.width} input; use a smaller kernel or add padding"
            )
        return Shape(height, width, channels)
