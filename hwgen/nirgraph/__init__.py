"""Import and export of NIR, the Neuromorphic Intermediate Representation.

The command line reads the choices here, so nothing heavy is imported.
"""

RESETS = ("subtract", "zero")
FLOORS = ("threshold", "zero", "none")
# The order of a graph's two input channels. The first is that of our networks.
POLARITIES = ("off-on", "on-off")
