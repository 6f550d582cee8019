"""The warnings of `verilator -Wall` that cores give, and why each is harmless."""

WAIVERS = "waivers.vlt"

# Latches, multiple drivers, and other loops and undriven nets are not here, so they still fail.
_TEXT = """`verilator_config

// One file holds all modules.
lint_off -rule DECLFILENAME {file}

// Wires keep their names for waveforms even if nothing reads them, as the taps do.
lint_off -rule UNUSEDSIGNAL {file}

// Yosys relies on Verilog's rules to extend operands, cut shifted tables and test vectors for 0.
lint_off -rule WIDTH {file}

// The first round of the decision compares a count with the constant 0.
lint_off -rule UNSIGNED {file}

// Registers have a power-up value. Older Verilators refuse this rule's name, PROCASSINIT.
lint_off {file} -match "*Procedural assignment to declaration with initial value*"

// Windows overlap, so some bits of their vector are wired to others. No bit feeds itself.
// Older Verilators name a copy of the vector.
lint_off -rule UNOPTFLAT {file} -match "*.i__payload*"
lint_off -rule UNOPTFLAT {file} -match "*_layer.__Vconcswap*"

// Where all of a row's beats are full, no logic reads this wire, and only its name is left.
lint_off -rule UNDRIVEN {file} -match "*'column_last'*"
"""


def waivers(verilog_name: str) -> str:
    """The text of a Verilator control file, which applies to no other file than the core's."""
    return _TEXT.format(file=f'-file "*{verilog_name}"')
