"""Tables for a terminal."""


def align(table: list[list[str]], *, names: int) -> str:
    """The first `names` columns are flush left, and the figures after them flush right."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join(
            (cell.ljust if at < names else cell.rjust)(widths[at]) for at, cell in enumerate(row)
        ).rstrip()
        for row in table
    )
