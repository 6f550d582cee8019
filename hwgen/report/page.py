"""Gathers what the page shows, and fills its template."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray

from hwgen.data import Split
from hwgen.design import Design
from hwgen.estimate import activity_of
from hwgen.evaluate import Evaluation, classify, score
from hwgen.fit import fit_facts, fit_table
from hwgen.footprint import RESOURCES
from hwgen.golden_events import spike_keys
from hwgen.network import Codes, Network, Result
from hwgen.report.accuracy import recorded_stages
from hwgen.report.confusion import confusion
from hwgen.report.pipeline import describe_layers
from hwgen.report.trace import Trace, picture_uri, trace
from hwgen.splits import codes_of
from hwgen.verify.stimulus import patterns


@dataclass(frozen=True)
class Tested:
    """The golden model's run on the test split of the data set called `name`."""

    name: str
    split: Split
    codes: Codes
    results: list[Result]
    evaluation: Evaluation

    @classmethod
    def run(cls, network: Network, name: str, split: Split) -> "Tested":
        outcome = classify(network, codes := codes_of(network, split))
        return cls(name, split, codes, outcome.results, score(network, outcome, split.labels))

    @property
    def answers(self) -> NDArray[np.int64]:
        return np.array([result.label for result in self.results], np.int64)

    @property
    def example(self) -> int:
        """The first image that is classified rightly, and no sooner than the mean."""
        slow = np.array([result.ticks for result in self.results]) >= self.evaluation.ticks
        return int(np.argmax(2 * (self.answers == self.split.labels) + slow))


def render_page(design: Design, tested: Tested | None, refusal: str | None = None) -> str:
    """With a `refusal`, which says why it does not fit, the design is the smallest one."""
    network, fit = design.network, fit_facts(design)
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["figure"] = lambda value, decimals=0: f"{value:,.{decimals}f}"
    return environment.get_template("page.html").render(
        version=version("hwgen"),
        network=network,
        layers=describe_layers(network),
        stages=recorded_stages(network),
        tested=tested,
        activity=tested.evaluation.activity if tested else network.activity,
        trace=_trace(network, tested),
        picture=tested and picture_uri(_picture(network, tested)),
        confusion=tested and confusion(tested.split.labels, tested.answers),
        fit=fit,
        assumed=activity_of(network),
        fit_table=fit_table(fit),
        resources=RESOURCES,
        refusal=refusal,
    )


def _picture(network: Network, tested: Tested) -> NDArray[np.uint8]:
    """Of a recording: how often each pixel fires until the decision."""
    example: NDArray[Any] = tested.split.images[tested.example]
    if not network.binning:
        return example
    shape, ticks = network.input_shape, tested.results[tested.example].ticks
    pixels = spike_keys(network.binning, shape, example, ticks) % shape.size // shape.channels
    counts = np.bincount(pixels, minlength=shape.height * shape.width).reshape(*shape[:2], 1)
    picture: NDArray[np.uint8] = (255 * counts // max(counts.max(), 1)).astype(np.uint8)
    return picture


def _trace(network: Network, tested: Tested | None) -> Trace:
    if not tested:
        return trace(network, patterns(network, 1))
    return trace(network, tested.codes[[tested.example]])
