"""Finding the agent that a person names among the names in a record."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from fourfold.agents.specs import NAMES, pinned, pretrained_version
from fourfold.core.errors import FourfoldError, quoted, unknown
from fourfold_lab.models.run_layout import KEPT

#: The most agents that an error names.
MAX_NAMED = 30
#: A name, and then its number of simulations and its number among equal entrants.
_NAME_AND_TAIL = re.compile(r"(?s)(?P<name>.*?)(?P<tail>(?:@[0-9]+)?(?: #[0-9]+)?)\Z")
_MODEL_ENDINGS = (".safetensors", ".zip")


def recorded_names(asked: str, labels: Mapping[str, str], only_evaluated: Collection[str]) -> list[str]:
    """Return the name that a record has for an agent, or for a run that `eval --all` scored, those of its checkpoints.

    `labels` holds every recorded name. `only_evaluated` are those that never played but as a game's subject.
    No file is looked at, since a record may outlive its agents or come from another machine.
    """
    wanted = _Spelling.of(asked)
    itself = [name for name, label in labels.items() if asked == label or wanted.is_same_as(_Spelling.of(name))]
    inside = [name for name in labels if wanted.holds(_Spelling.of(name))]
    candidates = list(dict.fromkeys(itself + inside))
    if not candidates:
        raise unknown("agent", asked, list(labels.values())[:MAX_NAMED])
    is_one_run = not itself and all(name in only_evaluated for name in inside)
    if len(candidates) > 1 and not is_one_run:
        some = ", ".join(candidates[:MAX_NAMED])
        raise FourfoldError(f"--agent {quoted(asked, 200)} could mean {len(candidates)} agents; name one: {some}")
    return candidates


@dataclass(frozen=True, kw_only=True)
class _Spelling:
    """A name without what differs among `run`, `run/`, `./run` and `.\\run`."""

    #: It is absolute, but for one of fourfold's own players, so that a folder cannot pass for one.
    path: Path
    #: Any `@N` and ` #N`.
    tail: str

    @classmethod
    def of(cls, text: str) -> "_Spelling":
        name, tail = _NAME_AND_TAIL.findall(text.strip())[0]
        if not name or name.lower() in NAMES or pretrained_version(name) is not None:
            return cls(path=Path(pinned(name).lower()), tail=tail)
        path = os.path.expanduser(name.replace("\\", "/"))  # noqa: PTH111
        return cls(path=Path(os.path.abspath(path)), tail=tail)  # noqa: PTH100

    def is_same_as(self, other: "_Spelling") -> bool:
        """An SB3 zip goes by its name without the ending too."""
        own_path, other_path = (Path(str(each.path).removesuffix(".zip")) for each in (self, other))
        return own_path == other_path and self.tail == other.tail

    def holds(self, other: "_Spelling") -> bool:
        """Tell whether the other is a model in this folder, or among this run's kept checkpoints."""
        is_inside = other.path.parent in (self.path, self.path / KEPT)
        return is_inside and other.path.suffix in _MODEL_ENDINGS and self.tail == other.tail
