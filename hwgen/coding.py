"""The parameters of the spike generator, which the golden model and the gateware share."""

import hashlib
from dataclasses import dataclass
from statistics import NormalDist

from hwgen.errors import check_choice, check_range
from hwgen.options import CODINGS

CODE_BITS = 7
CODE_MAX = 2**CODE_BITS - 1
KICK_BITS = 4
# b[n] = b[n-31] ^ b[n-18] is primitive. The lags lie 13 apart, more than the bits of one draw
# at the default widths, so no input's draw is a function of one other input's.
LFSR_LAGS = (31, 18)


@dataclass(frozen=True)
class Coding:
    """How input codes become spikes. Rates are in spikes a tick, and `sdev` is in periods."""

    name: str
    signed: bool
    fmin: float = 0.0
    fmax: float = 1.0
    sdev: float = 0.1
    rate_bits: int = 4
    phase_bits: int = 6
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("coding", self.name, CODINGS)
        check_range("fmax", self.fmax, 0, 1)
        check_range("fmin", self.fmin, 0, self.fmax)
        check_range("sdev", self.sdev, 0, 0.5)
        check_range("rate_bits", self.rate_bits, 1, CODE_BITS)
        check_range("phase_bits", self.phase_bits, 2, 16)
        check_range("seed", self.seed, 0, 2**32 - 1)

    @property
    def fires_once(self) -> bool:
        return self.name == "firstspike"

    @property
    def period(self) -> int:
        """The phase at which an input fires."""
        return 1 << self.phase_bits

    @property
    def draw_bits(self) -> int:
        """LFSR bits for each input and tick: a starting phase, then the index of a kick."""
        return self.phase_bits + KICK_BITS

    @property
    def gains(self) -> list[int]:
        """The phase gained in a tick, by the top `rate_bits` bits of a code's magnitude."""
        top = (1 << self.rate_bits) - 1
        rates = (self.fmin + level / top * (self.fmax - self.fmin) for level in range(top + 1))
        return [round(rate * self.period) for rate in rates]

    @property
    def kicks(self) -> list[int]:
        """Equally likely phase steps: the quantiles of a normal distribution."""
        count = 1 << KICK_BITS
        quantiles = (NormalDist().inv_cdf((index + 0.5) / count) for index in range(count))
        return [round(quantile * self.sdev * self.period) for quantile in quantiles]

    @property
    def first_bits(self) -> list[int]:
        """The start of the LFSR's sequence. Hashing keeps small seeds from starting it sparse."""
        length = LFSR_LAGS[0]
        digest = hashlib.sha256(self.seed.to_bytes(4, "little")).digest()
        state = int.from_bytes(digest, "little") % (2**length - 1) + 1
        return [state >> bit & 1 for bit in range(length)]
