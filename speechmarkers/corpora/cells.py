"""Text on its way into a spreadsheet."""

from typing import Any


def inert(value: Any) -> Any:
    """A spreadsheet would run text in a CSV file that starts like a formula."""
    return (
        f"'{value}"
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        else value
    )
