"""Where the checkout and the fixtures are."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
EXAMPLES, FIXTURES = ROOT / "examples", ROOT / "tests" / "fixtures"
