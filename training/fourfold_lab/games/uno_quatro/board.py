"""UNO Quatro's board network. Mirror images, and renamed colours and numbers, share its weights.

One layer reads each of the ten traits (colours and numbers) from counts of its windows of four cells. Nothing in it
says that a full window wins, or what the next player could do.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import hardtanh, pad

from fourfold.core import Array, Game, field_offsets
from fourfold.games.uno_quatro.layout import DISCARD, HAND, HEIGHT, PUSH_OUT, SWAP, SWAP_PAIRS, TRAITS, TRAYS
from fourfold_lab.models.networks import BoardNetwork, linear

_CELLS, _COLOURS = TRAYS * HEIGHT, 4
#: After the board's cells come the hand's slots, and then a place that is always empty.
_NOTHING = _CELLS + HAND
#: The inputs of a trait, and those of the whole board.
_TRAIT_INPUTS, _OTHER_INPUTS = 30, 16


def _sources() -> Array:
    """Return where each cell's tile comes from, as `[action, the tray's height, whether the tile pushes, cell]`.

    Pushing out has one action for each tray here.
    """
    sources = np.tile(np.arange(_CELLS).reshape(TRAYS, HEIGHT), (PUSH_OUT + TRAYS, HEIGHT + 1, 2, 1, 1))
    for slot, tray, height in np.ndindex(HAND, TRAYS, HEIGHT):
        dropped, pushed = sources[TRAYS * slot + tray, height, :, tray]
        dropped[height] = pushed[height] = _CELLS + slot
        if height:
            pushed[:] = [*dropped[1:], _NOTHING]
    for action, (left, right) in enumerate(SWAP_PAIRS, SWAP):
        sources[action, :, :, [left, right]] = sources[action, :, :, [right, left]]
    for tray in range(TRAYS):
        sources[PUSH_OUT + tray, :, :, tray, 0] = _NOTHING
    return sources.reshape(*sources.shape[:3], _CELLS)


def _across(cells: Tensor) -> Tensor:
    """Sum `[tray, level, ...]` over each window that runs across."""
    return cells[0:4] + cells[1:5] + cells[2:6] + cells[3:7]


def _diagonally(cells: Tensor) -> Tensor:
    rising = cells[0:4, 0:3] + cells[1:5, 1:4] + cells[2:6, 2:5] + cells[3:7, 3:6]
    falling = cells[0:4, 3:6] + cells[1:5, 2:5] + cells[2:6, 1:4] + cells[3:7, 0:3]
    return torch.cat([rising, falling], dim=1)


def _count_windows(cells: Tensor) -> Tensor:
    """Map `[tray, level, k]`, where 0 is empty, 1 another tile and 2 a tile with the trait, to counts `[21, k]`."""
    filled = cells.clamp(max=1)
    held = cells - filled
    missing = 1 - held
    landing = torch.cat([1 - filled[:, :1], filled[:, :-1] - filled[:, 1:]], dim=1)
    on_level = held.sum(dim=0, keepdim=True, dtype=cells.dtype)
    # Of a cell that lacks the trait: whether a tile with it lies just above, or its level can be filled somewhere.
    above = pad(held[:, 1:], (0, 0, 0, 1)) * missing
    reachable = landing.sum(dim=0, keepdim=True, dtype=cells.dtype).clamp(max=1) * missing

    pairs = held[:, :-1] * held[:, 1:]
    open_pairs = pairs[:, :-1] * landing[:, 2:]
    marks = [held, open_pairs, open_pairs[:, 1:] * held[:, :3], pairs[:, :-2] * pairs[:, 2:]]
    for windows in (_across, _diagonally):
        tiles, landings = windows(held), windows(landing)
        two, three, four = (hardtanh(tiles, count, count + 1) - count for count in (1, 2, 3))
        two, three = two - three, three - four
        # The missing cells on whose level the trait lies in another tray.
        spare = (on_level - tiles).clamp(max=1) if windows is _across else windows(on_level.clamp(max=1) * missing)
        marks += [four, three, two * landings, two * landings * spare]
        marks += [three * cell for cell in (landings, spare, windows(above), windows(reachable))]
    return torch.stack([mark.sum(dim=(0, 1), dtype=cells.dtype) for mark in (*marks, two)])


class UnoQuatroBoard(BoardNetwork):
    sources: Tensor
    #: `[action, slot]`: 1 for the tile that the action drops or discards.
    spent: Tensor
    is_colour: Tensor

    def __init__(self, game: Game, width: int, depth: int) -> None:
        trait_width = max(1, width // 2)
        super().__init__(trait_width + _OTHER_INPUTS, width, depth)
        starts = field_offsets(game.fields)
        self._fields = {field.name: (starts[i], starts[i + 1], field.shape) for i, field in enumerate(game.fields)}
        self.constant("sources", _sources())
        slots = np.array([*np.arange(DISCARD) // TRAYS, *range(HAND), *[-1] * (game.action_count - DISCARD - HAND)])
        self.constant("spent", (slots[:, None] == np.arange(HAND)).astype(np.float32))
        self.constant("is_colour", (np.arange(TRAITS) < _COLOURS).astype(np.float32))
        self.to_trait = linear(_TRAIT_INPUTS, trait_width, gain=1.0)

    def summarise(self, observations: Tensor, rows: Tensor, actions: Tensor) -> Tensor:
        seen = {name: observations[:, a:b].unflatten(1, shape) for name, (a, b, shape) in self._fields.items()}
        hand, spent = seen["hand"].index_select(0, rows), self.spent[actions][:, :, None]
        # A tile is its traits, and then whether it is a Swap, Push or Minus 2 tile.
        played, kept = (hand * spent).sum(dim=1) * (actions < DISCARD)[:, None], hand * (1 - spent)
        swaps, pushes = played[:, TRAITS : TRAITS + 1], played[:, TRAITS + 1]
        height = seen["board"][:, :_COLOURS].sum(dim=(1, 3))[rows, actions % TRAYS]
        counts = _count_windows(self._cells_after(seen, rows, actions, height, pushes)).to(observations.dtype)

        # Each trait's kept tiles (all, Swap, Push), and its unseen ones (the rest, Swap, Push).
        held = torch.cat([kept[:, :, :_COLOURS].sum(dim=2, keepdim=True), kept[:, :, TRAITS:]], dim=2)
        own = (held[:, :, :3].transpose(1, 2) @ kept[:, :, :TRAITS]).transpose(0, 1)
        unseen = 8 * seen["unseen"] / seen["unseen"].sum(dim=(1, 2, 3), keepdim=True).clamp(min=1)
        by_trait = torch.cat([unseen.sum(dim=2), unseen.sum(dim=1)], dim=1)
        by_trait = torch.stack([by_trait[:, :, 0] + by_trait[:, :, 3], by_trait[:, :, 1], by_trait[:, :, 2]])
        dropped = played[:, :TRAITS]
        flags = torch.stack([swaps.expand_as(dropped), swaps * dropped, self.is_colour.expand_as(dropped)])
        tiles = torch.cat([own, by_trait.index_select(1, rows), flags]).flatten(1)
        traits = self.to_trait(torch.cat([0.3 * counts[:1], counts[1:].clamp(max=6), tiles]).T).relu_()

        # The factors bring each input near to 1.
        table = torch.cat([unseen.sum(dim=(1, 2)) / 4, seen["hand_sizes"][:, 1:] / 3, seen["bag_size"] / 32], dim=1)
        choice = (pushes * (height == 0))[:, None]
        others = [played[:, TRAITS:], held.sum(dim=1), choice, table.index_select(0, rows)]
        return torch.cat([0.4 * traits.unflatten(0, (-1, TRAITS)).sum(dim=1), *others], dim=1)

    def _cells_after(
        self, seen: dict[str, Tensor], rows: Tensor, actions: Tensor, height: Tensor, pushes: Tensor
    ) -> Tensor:
        """Return the boards that actions leave, as `_count_windows` reads them, with k over actions and then traits."""
        tiles = torch.cat([seen["board"][:, :TRAITS].flatten(2).transpose(1, 2), seen["hand"][:, :, :TRAITS]], dim=1)
        tiles = pad(tiles + tiles[:, :, :_COLOURS].sum(dim=2, keepdim=True), (0, 0, 0, 1))
        # Bytes are faster to count, but ONNX Runtime cannot sum them.
        is_traced = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
        tiles = tiles if is_traced or torch.compiler.is_exporting() else tiles.to(torch.uint8)
        actions = actions + (actions == PUSH_OUT) * seen["pushed_tray"].argmax(dim=1)[rows]
        sources = self.sources[actions, height.long().clamp(0, HEIGHT), (pushes > 0).long()]
        cells = tiles.flatten(0, 1).index_select(0, (sources.T + (_NOTHING + 1) * rows).flatten())
        return cells.reshape(TRAYS, HEIGHT, -1)
