"""An observation space that names its game. SB3's zips hold it as a pickle, so `GameSpace` stays at this path."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from gymnasium.spaces import Box

#: The attribute that names the game and its rules. SB3 hands the space to policies and writes its attributes into
#: zips, which is how both learn the game.
SPACE_TAG = "fourfold_game"


class GameSpace(Box):
    """A `Box` that differs from the same one of other rules.

    SB3's `load(env=)` and `set_env` keep the model's own space if the two are equal, and its tag would go stale.
    """

    _limit_options: Collection[str] = ()
    _has_met_other_rules = False

    def tag(self, game_id: str, changed_options: Mapping[str, Any], limit_options: Collection[str]) -> None:
        vars(self)[SPACE_TAG] = json.dumps({"id": game_id, "options": changed_options})
        self._limit_options = limit_options

    def __eq__(self, other: object) -> bool:
        if not super().__eq__(other):
            return False
        if not hasattr(self, SPACE_TAG) or not hasattr(other, SPACE_TAG):
            return True
        self._has_met_other_rules = self._rules_of(self) != self._rules_of(other)
        return not self._has_met_other_rules

    def _rules_of(self, space: object) -> dict[str, Any]:
        named: dict[str, Any] = json.loads(getattr(space, SPACE_TAG))
        for limit in self._limit_options:
            named["options"].pop(limit, None)
        return named

    def __format__(self, specification: str) -> str:
        """SB3 formats both spaces into its error when they differ, which is the only way to give the cure there."""
        if not self._has_met_other_rules:
            return repr(self)
        return (
            f"{self!r} of {getattr(self, SPACE_TAG)} (to carry an SB3 model over from other rules, load it "
            'with custom_objects={"observation_space": env.observation_space})'
        )
