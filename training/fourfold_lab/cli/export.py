"""`fourfold export`."""

from pathlib import Path
from typing import Annotated

import typer

from fourfold.core.errors import require_extra
from fourfold_lab.cli import declared, shared
from fourfold_lab.printing import printable


def command(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="A checkpoint, a run folder or an SB3 .zip.")],
    file: Annotated[Path, typer.Argument(metavar="FILE.onnx")],
    game: shared.GameFlag = None,
) -> None:
    """Write a network as one ONNX file, which plays anywhere without torch."""
    require_extra("train", "torch")
    from fourfold_lab.models.onnx_export import CHECKED_POSITIONS, export

    export(agent, file, game, **declared.given(context))
    print(printable(f"{file} answers as {agent} does in all {CHECKED_POSITIONS} positions tried"))
