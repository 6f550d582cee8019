"""What the link takes of a device. Importing this does not import Amaranth."""

from hwgen.network import Network

PIECE_BYTES = 1024
# A smaller buffer would spend much of a network's loading time on headers and replies.
_LEAST_LOAD_BYTES = 256


def link_frame(network: Network, input_bytes: int) -> tuple[int, int]:
    """The bytes of an image or of a recording's longest piece, and of a beat of it on the link."""
    return (PIECE_BYTES, 1) if network.binning else (network.input_shape.size, input_bytes)


def frame_beats(input_beats: int, loadable: bool) -> int:
    """The depth of the frame buffer, whose words are the core's input beats."""
    return max(input_beats, _LEAST_LOAD_BYTES) if loadable else input_beats


def link_luts(family_name: str, input_bytes: int, boots: bool, events: bool) -> int:
    """The logic cells of an iCE40, or the LUT sites of an ECP5, without the frame buffer.

    The figures are fitted to packed designs.
    """
    if family_name == "ice40":
        return 685 + 37 * input_bytes + 70 * boots + 330 * events
    return 505 + 13 * input_bytes + 200 * events
