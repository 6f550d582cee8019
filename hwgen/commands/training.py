"""The command that trains a network."""

from argparse import Namespace
from importlib.util import find_spec

from hwgen.commands.common import Report, data_of, event_settings
from hwgen.data import holds_recordings
from hwgen.errors import HwgenError
from hwgen.files import check_writable
from hwgen.options import EVENTS


def train(args: Namespace) -> Report:
    from hwgen.recipe import load_recipe, recipe_files

    def given(**settings: object) -> dict[str, object]:
        return {name: value for name, value in settings.items() if value is not None}

    overrides = given(
        select=args.select,
        delta=args.delta,
        max_ticks=args.max_ticks,
        seed=args.seed,
        training=given(epochs=args.epochs),
        tuning=given(epochs=args.tune_epochs),
    )
    if events := event_settings(args):
        overrides[EVENTS] = events
    coding = args.coding or (EVENTS if args.data and holds_recordings(args.data) else None)
    recipe = load_recipe(args.source, coding, overrides)
    if not find_spec("torch"):
        raise HwgenError("training needs torch; run `make train`, or `pip install '.[train]'`")
    check_writable(args.output, args.data, *recipe_files(args.source))
    from hwgen.training.pipeline import train_network

    name = args.output.stem.removesuffix(f"-{recipe.coding}")
    network = train_network(recipe, data_of(args, recipe.dataset), name)
    network.save(args.output)
    found = network.provenance["validation"]
    kind = "recordings" if recipe.events else "images"
    seen = ""
    if binning := network.binning:
        seen = (
            f"\nsensor {binning.sensor}, downscale {binning.downscale}, crop {binning.left},"
            f"{binning.top}, ticks of {binning.tick_us:,} µs"
        )
        if recipe.events and not recipe.events.sensor:
            seen += "; the sensor is taken from the data, so if yours differs, train with --sensor"
    return Report(
        found | {"network": str(args.output), "delta": network.delta},
        f"wrote {args.output}\non {found['images']:,} held-out training {kind}: "
        f"float {found['float_accuracy']:.2f} %, spiking {found['accuracy']:.2f} % "
        f"in {found['ticks']:.2f} ticks at delta {network.delta}{seen}",
    )
