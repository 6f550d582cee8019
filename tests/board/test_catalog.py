import subprocess
import sys

import pytest

from hwgen.board.catalog import find_board
from hwgen.errors import HwgenError


def test_an_unknown_board_lists_the_valid_ones():
    with pytest.raises(HwgenError, match=r"'arty'.*ulx3s-85f"):
        find_board("arty")


def test_finding_a_board_does_not_import_amaranth():
    program = (
        "import sys; from hwgen.board.catalog import find_board; "
        "print(find_board('ulx3s-85f').name, 'amaranth' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60)
    assert output.split() == ["ulx3s-85f", "False"]
