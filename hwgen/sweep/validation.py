"""Finds the images on which a finished network's settings may be chosen."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hwgen.data.holdout import hold_out, training_hash
from hwgen.errors import HwgenError, check_range, concerning
from hwgen.network import Codes, Network
from hwgen.recipe import Recipe
from hwgen.schema import parse
from hwgen.splits import codes_of, split_for


@dataclass(frozen=True)
class Validation:
    """`held_out` says that these are known to be the images that training held out."""

    codes: Codes
    labels: NDArray[np.int64]
    held_out: bool
    description: str


def validation_set(network: Network, data: str | Path, *, unseen: bool = False) -> Validation:
    """The part of the training split that training held out, or all of an `unseen` one."""
    split = split_for(network, data, "train")
    codes, labels = codes_of(network, split), split.labels
    trained_on = network.provenance.get("training_sha256")
    share, seed = _holdout_settings(network)
    try:
        held = hold_out(split, share, seed)
    except HwgenError:
        if not unseen:
            raise
        held = np.ones(len(labels), np.bool_)
    same = trained_on == training_hash(codes[~held], labels[~held])

    if unseen:
        if same:
            raise HwgenError(f"{network.name} was trained on {data}; leave --unseen out")
        return Validation(codes, labels, False, "all of a training split that was given as unseen")
    if same:
        return Validation(codes[held], labels[held], True, "the images that training held out")
    doubt = (
        "this is not the data that trained the network"
        if trained_on
        else "the network does not record its training data"
    )
    description = (
        f"a share of {share:g} of the training split, drawn with seed {seed}; {doubt}, "
        "so accuracy reads too high if it learnt from these images"
    )
    return Validation(codes[held], labels[held], False, description)


def _holdout_settings(network: Network) -> tuple[float, int]:
    """Only these two are read, since another release may have written the rest of the recipe."""
    with concerning("the recipe in the network's provenance"):
        recipe = parse(dict[str, object], network.provenance.get("recipe") or {})
        share = parse(float, recipe.get("validation", Recipe.validation))
        seed = parse(int, recipe.get("seed", Recipe.seed))
        check_range("validation", share, 0, 1)
        check_range("seed", seed, 0, 2**32 - 1)
    return share, seed
