"""Plot files: which can be written, and writing one."""

from __future__ import annotations

import io
from pathlib import Path
from typing import TYPE_CHECKING

from fourfold.core.errors import one_of, require_extra
from fourfold_lab.files import check_outputs, write_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def check_plot_path(path: Path) -> None:
    """Refuse a picture that cannot be written, before the work that it is to show."""
    one_of("picture format", path.suffix.lower(), (".png", ".svg", ".pdf"))
    require_extra("train", "matplotlib")
    check_outputs(plot=path)


def save_plot(figure: Figure, path: Path) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower())
    write_whole(path, picture.getvalue())
