"""Draws the README's picture, overview.png, from a run of the golden model."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from PIL import Image

import hwgen
from hwgen import golden
from hwgen.raster import ceil_div

NETWORK, PICTURE = "lenet3d", "samples/stop.png"
DOCS = Path(__file__).parent
# The picture has a ground of its own, so that it reads on light and dark pages alike.
GROUND, TEXT, FAINT, SILENT, FIRED, NEGATIVE = (
    "#161b22", "#e6edf3", "#9ba6b2", "#30373f", "#ffc145", "#58a6ff",
)  # fmt: skip
WIDTH, HEIGHT, SIDE, MARGIN, MIDDLE = 1760, 400, 144, 32, 265


def mosaic(spikes: np.ndarray) -> Image.Image:
    """A layer's channels side by side in a square, with a dot for each neuron."""
    height, width, channels = spikes.shape
    across = int(np.ceil(np.sqrt(channels)))
    shades = np.zeros((ceil_div(channels, across) * (height + 1), across * (width + 1)), np.uint8)
    for channel in range(channels):
        top, left = channel // across * (height + 1), channel % across * (width + 1)
        shades[top : top + height, left : left + width] = spikes[..., channel] + 2
    image = Image.fromarray(shades[:-1, :-1])
    image.putpalette(bytes.fromhex((GROUND + NEGATIVE + SILENT + FIRED).replace("#", "")))
    return image.convert("RGB")


def main(output: Path = DOCS / "overview.png") -> None:
    network, picture = hwgen.load(NETWORK), Image.open(DOCS.parent / PICTURE)
    *_, tick = golden.run(network, network.encode(picture))
    result = tick.decided[0]

    figure = Figure((WIDTH / 100, HEIGHT / 100), dpi=100, facecolor=GROUND)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(0, HEIGHT), autoscale_on=False)
    axes.axis("off")

    def write(x: float, y: float, text: str, colour: str = TEXT, size: int = 18) -> None:
        axes.text(x, y, text, color=colour, size=size, ha="center", va="center")

    def arrow(start: float, end: float, y: float) -> None:
        style = {"arrowstyle": "-|>", "mutation_scale": 20, "color": FAINT, "linewidth": 2}
        axes.add_patch(FancyArrowPatch((start, y), (end, y), **style))

    panels = [(Path(PICTURE).name, "", picture)]
    names = ["input", *(layer.name for layer in network.layers)]
    for name, spikes in zip(names, tick.spikes, strict=True):
        count = int(np.count_nonzero(spikes))
        panels.append((name, f"{count:,} spike{'s' * (count != 1)}", mosaic(spikes[..., 0])))
    centres = np.linspace(MARGIN + SIDE / 2, WIDTH - MARGIN - SIDE / 2, len(panels) + 1)
    for x, (name, count, image) in zip(centres, panels, strict=False):
        half = SIDE / 2 * image.height / image.width
        extent = x - SIDE / 2, x + SIDE / 2, MIDDLE - half, MIDDLE + half
        axes.imshow(image, extent=extent, interpolation="nearest", aspect="auto")
        write(x, MIDDLE + 98, name)
        write(x, MIDDLE - 96, count, FAINT, 16)
    for left, right in pairwise(centres):
        arrow(left + SIDE / 2 + 2, right - SIDE / 2 - 2, MIDDLE)
    write(centres[-1], MIDDLE + 98, "class")
    write(centres[-1], MIDDLE, network.class_names[result.label], FIRED, 36)
    write(centres[-1], MIDDLE - 96, f"in tick {result.ticks}", FAINT, 16)

    steps = "trained CNN", "spiking network", "Verilog", "FPGA bitstream"
    commands = "hwgen convert", "hwgen rtl", "hwgen build"
    box = 250
    centres = np.linspace(MARGIN + box / 2, WIDTH - MARGIN - box / 2, len(steps))
    for x, step in zip(centres, steps, strict=True):
        colour = FIRED if step == "spiking network" else FAINT
        style = {"boxstyle": "round,pad=0,rounding_size=12", "fill": False, "linewidth": 2}
        axes.add_patch(FancyBboxPatch((x - box / 2, 26), box, 60, color=colour, **style))
        write(x, 55, step, size=20)
    for (left, right), command in zip(pairwise(centres), commands, strict=True):
        arrow(left + box / 2 + 6, right - box / 2 - 6, 48)
        write((left + right) / 2, 72, command, FAINT, 17)
    # A bracket ties the layers above to the step that they show.
    ends = MARGIN, MARGIN, WIDTH - MARGIN, WIDTH - MARGIN
    axes.plot(ends, (136, 122, 122, 136), [centres[1]] * 2, (122, 86), color=FIRED, linewidth=2)

    figure.savefig(output)
    Image.open(output).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(
        output, optimize=True
    )


if __name__ == "__main__":
    main()
