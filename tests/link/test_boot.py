from types import SimpleNamespace

import pytest
from bridge_bench import NETWORK, Bench

from hwgen.errors import HwgenError
from hwgen.geometry import Shape
from hwgen.link.bridge import BridgeSpec
from hwgen.link.protocol import ESCAPE, FLAG, Kind, boot_image, encode_request
from hwgen.link.spiflash import FlashReader

DESIGN = 0x1234ABCD
FIRST, MIDDLE, LAST = bytes(4), bytes(4) + bytes(range(125, 135)), NETWORK.to_bytes(4, "little")


def flash_for(packets, identity=DESIGN):
    design = SimpleNamespace(
        identity=identity,
        network=SimpleNamespace(binning=None, input_shape=Shape(1, 6, 1)),
        load_packets=lambda network, most_bytes: packets,
        loadable=True,
        input_bytes=1,
    )
    return boot_image(design)


def boot(flash, bulk=True):
    """The bench after a boot, and the network that the board then reports."""
    spec = BridgeSpec(DESIGN, 6, 1, 100, loadable=True, bulk_frames=bulk, flash_offset=0x9A5C31)
    bench = Bench(spec, network=0, flash=flash)

    async def host(ctx):
        await bench.send(ctx, encode_request(Kind.STATUS, 1))
        await bench.wait_for_boot(ctx)
        await bench.send(ctx, encode_request(Kind.STATUS, 2))
        await bench.wait_for_replies(ctx, 1)

    [reply] = bench.run(host)
    assert (reply.tag, bench.images) == (2, [])
    return bench, reply.network


@pytest.mark.parametrize("bulk", [False, True])
def test_the_core_gets_every_packet_and_the_flash_waits_for_it(bulk):
    # The second arrives before the core has all of the first.
    packets = [bytes(range(256)), b"\0", MIDDLE, LAST]
    flash = flash_for(packets)
    bench, network = boot(flash + flash_for([FIRST]), bulk)
    assert (bench.packets, network) == (packets, NETWORK)
    assert bench.flash_bytes_read == len(flash)


GOOD = flash_for([FIRST, MIDDLE, LAST])
IN_MIDDLE = len(flash_for([FIRST])) + 12
BAD_FLASHES = {
    "erased": (b"", []),
    "zeros": (bytes(100), []),
    "flags": (bytes([FLAG]) * 100, []),
    "escapes": (bytes([ESCAPE]) * 100, []),
    "another design": (flash_for([LAST], DESIGN ^ 1 << 31)[:-1] + GOOD, []),
    "an image": (encode_request(Kind.IMAGE, DESIGN, bytes(6))[1:] + GOOD, []),
    "flipped bit": (GOOD[:IN_MIDDLE] + b"\x20" + GOOD[IN_MIDDLE + 1 :], [FIRST]),
    "cut short": (GOOD[:IN_MIDDLE], [FIRST]),
}


@pytest.mark.parametrize("name", BAD_FLASHES)
def test_a_bad_flash_ends_the_boot_with_no_network(name):
    flash, packets = BAD_FLASHES[name]
    bench, network = boot(flash)
    assert (bench.packets, network) == (packets, 0)
    assert bench.flash_bytes_read < 50


def test_an_offset_must_fit_the_read_command():
    with pytest.raises(HwgenError, match="16 MiB"):
        FlashReader(1 << 24)
