"""Progress for a step whose length is unknown."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm


@contextmanager
def step(title: str) -> Iterator[None]:
    """Show `title` and its elapsed time on standard error."""
    done = threading.Event()
    with tqdm(desc=title, bar_format="{desc} {elapsed}") as line:

        def tick() -> None:
            # A log file would keep every redraw.
            while not done.wait(1 if sys.stderr.isatty() else 60):
                line.refresh()

        ticker = threading.Thread(target=tick, daemon=True)
        ticker.start()
        try:
            yield
        finally:
            done.set()
            ticker.join()
