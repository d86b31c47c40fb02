"""Redraw the README's picture of each game: python docs/images/draw_games.py"""

from pathlib import Path

from PIL import Image

import fourfold

SCENES = {
    "quarto": ({}, "3..c/.95./..e./6.0. b", None),
    "uno-quatro": (
        {"players": 3},
        "G1s,G4/Y1,Y3m,B3/R1p,R3s,G3,G0m/B4s,B1m,R4/R5,B5/Y5s/- R2m,G2s,Y2p/R0,Y4p,B0/G5p 0 place",
        0,
    ),
}

for name, (options, position, viewer) in SCENES.items():
    game = fourfold.game(name, **options)
    image = Image.fromarray(game.draw_picture(game.load(position)[0], viewer))
    image.save(Path(__file__).with_name(f"{name}.png"), optimize=True)
