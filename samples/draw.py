"""Draws the sample traffic signs beside this file, cropped as tightly as GTSRB's boxes."""

import math
import random
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter, ImageFont

SIDE = 64
CANVAS = 8 * SIDE
RED, WHITE, BLACK = (190, 32, 38), (236, 236, 232), (28, 28, 30)
BLUE, YELLOW = (24, 78, 170), (238, 180, 30)

# Shapes are given in coordinates that run from -1 to 1, with y pointing down.
Point = tuple[float, float]
Colour = tuple[int, int, int]


def polygon(pen: ImageDraw.ImageDraw, points: list[Point], colour: Colour) -> None:
    pen.polygon([((x + 1) * CANVAS / 2, (y + 1) * CANVAS / 2) for x, y in points], colour)


def regular(corners: int, radius: float, degrees: float = 0) -> list[Point]:
    angles = [math.radians(degrees + 360 * corner / corners) for corner in range(corners)]
    return [(radius * math.cos(angle), radius * math.sin(angle)) for angle in angles]


def disc(pen: ImageDraw.ImageDraw, radius: float, colour: Colour) -> None:
    polygon(pen, regular(180, radius), colour)


def legend(pen: ImageDraw.ImageDraw, text: str, width: float, height: float, ink: Colour) -> None:
    """Stretch the text to a centred box, since road lettering is narrower than Pillow's font."""
    mask = Image.new("L", (2 * CANVAS, CANVAS))
    ImageDraw.Draw(mask).text((20, 20), text, 255, ImageFont.load_default(240), stroke_width=5)
    mask = mask.crop(mask.getbbox()).resize((int(width * CANVAS / 2), int(height * CANVAS / 2)))
    pen.bitmap(((CANVAS - mask.width) // 2, (CANVAS - mask.height) // 2), mask, ink)


def stop(pen: ImageDraw.ImageDraw) -> None:
    polygon(pen, regular(8, 1.06, 22.5), WHITE)
    polygon(pen, regular(8, 0.98, 22.5), RED)
    legend(pen, "STOP", 1.58, 0.66, WHITE)


def give_way(pen: ImageDraw.ImageDraw) -> None:
    for radius, colour in ((1.2, WHITE), (1.12, RED), (0.72, WHITE)):
        polygon(pen, [(x, 1.1 * y - 0.3) for x, y in regular(3, radius, 90)], colour)


def no_entry(pen: ImageDraw.ImageDraw) -> None:
    disc(pen, 0.98, WHITE)
    disc(pen, 0.94, RED)
    polygon(pen, [(-0.76, -0.17), (0.76, -0.17), (0.76, 0.17), (-0.76, 0.17)], WHITE)


def priority_road(pen: ImageDraw.ImageDraw) -> None:
    for radius, colour in ((1.02, BLACK), (0.99, WHITE), (0.63, BLACK), (0.6, YELLOW)):
        polygon(pen, regular(4, radius), colour)


def keep_right(pen: ImageDraw.ImageDraw) -> None:
    disc(pen, 0.98, WHITE)
    disc(pen, 0.94, BLUE)
    half = [(-0.74, 0.13), (0.3, 0.13), (0.0, 0.42), (0.36, 0.42), (0.78, 0.0)]
    arrow = half + [(x, -y) for x, y in reversed(half)]
    polygon(pen, [((x - y) / math.sqrt(2), (x + y) / math.sqrt(2)) for x, y in arrow], WHITE)


def speed_limit_50(pen: ImageDraw.ImageDraw) -> None:
    for radius, colour in ((0.98, WHITE), (0.95, RED), (0.71, WHITE)):
        disc(pen, radius, colour)
    legend(pen, "50", 1.0, 0.76, BLACK)


def roadside(seed: str) -> Image.Image:
    """Foliage out of focus, and the sign's pole."""
    generator = random.Random(seed)
    leaves = Image.new("RGB", (9, 9))
    shades = [0.5 + generator.random() for _ in range(81)]
    leaves.putdata([(int(74 * shade), int(92 * shade), int(68 * shade)) for shade in shades])
    scene = leaves.resize((CANVAS, CANVAS), Image.Resampling.BICUBIC)
    polygon(ImageDraw.Draw(scene), [(-0.08, 0), (0.08, 0), (0.08, 1), (-0.08, 1)], (128, 130, 132))
    return scene


SIGNS = {
    "stop": stop,
    "yield": give_way,
    "no-entry": no_entry,
    "priority-road": priority_road,
    "keep-right": keep_right,
    "speed-limit-50": speed_limit_50,
}


def main() -> None:
    for name, draw in SIGNS.items():
        scene = roadside(name)
        draw(ImageDraw.Draw(scene))
        # A camera's edges are softer than a drawing's.
        scene = scene.filter(ImageFilter.GaussianBlur(3)).reduce(CANVAS // SIDE)
        scene.save(Path(__file__).with_name(f"{name}.png"), optimize=True)


if __name__ == "__main__":
    main()
