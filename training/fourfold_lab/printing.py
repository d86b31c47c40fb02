"""Users' text and numbers on their way to a terminal or a page."""


def printable(text: str) -> str:
    """Escape control characters, so that a user's text cannot drive the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def decimal(value: float, digits: int = 3, sign: str = "") -> str:
    """Write a score, with more digits where it would otherwise read as exactly 0 or 1. `sign` may be "+"."""
    return f"{value:{sign}z.{_enough_digits(value, digits, 1)}f}"


def percent(share: float, digits: int = 0) -> str:
    """Write a share, with more digits where it would otherwise read as 0% or 100%."""
    return f"{share:z.{_enough_digits(100 * share, digits, 100)}%}"


def _enough_digits(value: float, digits: int, whole: int) -> int:
    if round(abs(value), 9) not in (0, whole):  # Anything finer is a rounding error of the sums.
        while round(abs(value), digits) in (0, whole):
            digits += 1
    return digits
