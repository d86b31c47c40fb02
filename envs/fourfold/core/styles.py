"""ANSI styles for boards that are drawn in characters."""

BOLD = "1"
DIM = "2"
WINNING = "1;38;5;220"


def styled(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if colour else text


def marked(cell: str, winning: bool, colour: bool) -> str:
    """Pad a cell by one character a side, with arrows if it is part of the winning line."""
    if winning:
        return styled(">", WINNING, colour) + cell + styled("<", WINNING, colour)
    return f" {cell} "
