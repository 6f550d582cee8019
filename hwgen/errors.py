"""The error that hwgen raises for a mistake that the user can mend."""


class HwgenError(Exception):
    """Says in one line what is wrong and what would be valid."""
