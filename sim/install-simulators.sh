#!/bin/sh
# Installs Verilator and Icarus Verilog, unless both are on PATH, with the machine's package manager.
# The argument is the folder for a conda environment.
set -eu
has() { command -v "$1" >/dev/null 2>&1; }

if has verilator && has iverilog; then
    exit 0
fi
for conda in micromamba mamba conda; do
    if has $conda; then
        exec $conda create --yes --quiet --prefix "$1" \
            --override-channels --channel conda-forge verilator iverilog
    fi
done
if has apt-get; then
    [ "$(id -u)" = 0 ] && sudo= || sudo=sudo
    $sudo apt-get update
    exec $sudo apt-get install --yes verilator iverilog
fi
if has brew; then
    exec brew install verilator icarus-verilog
fi
echo "no micromamba, conda, apt-get or brew found: put Verilator 5 and Icarus Verilog on PATH" >&2
exit 1
