"""The three render modes, for any game. pygame is loaded only when a picture is drawn."""

from typing import Any

import gymnasium

from fourfold.core import Array, Game, State
from fourfold.core.errors import one_of

RENDER_MODES = ["ansi", "rgb_array", "human"]
RENDER_FPS = 2
RENDER_METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}


class Renderer:
    def __init__(self, game: Game, mode: str | None) -> None:
        self._game = game
        self.mode = None if mode is None else one_of("render_mode", mode, RENDER_MODES)
        self._clock: Any = None

    def with_mode(self, mode: str | None) -> "Renderer":
        """Close this renderer, and return one in another mode."""
        renderer = Renderer(self._game, mode)
        self.close()
        return renderer

    def render(self, state: State, viewer: int | None = None) -> Any:
        if self.mode is None:
            gymnasium.logger.warn(f"render() needs a render_mode, one of {RENDER_MODES}")
            return None
        if self.mode == "ansi":
            return self._game.draw_text(state, viewer, False)
        image = self._game.draw_picture(state, viewer)
        if self.mode == "rgb_array":
            return image
        self._show(image)
        return None

    def _show(self, image: Array) -> None:
        import pygame

        window = None if self._clock is None else pygame.display.get_surface()
        if window is None:
            pygame.display.init()
            window = pygame.display.set_mode((image.shape[1], image.shape[0]))
            pygame.display.set_caption(self._game.title)
            self._clock = pygame.time.Clock()
        window.blit(pygame.surfarray.make_surface(image.swapaxes(0, 1)), (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._clock.tick(RENDER_FPS)

    def close(self) -> None:
        if self._clock is not None:
            import pygame

            pygame.display.quit()
            self._clock = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_clock": None}
