"""Runs the emitted Verilog in simulators, and compares it with the golden model."""
