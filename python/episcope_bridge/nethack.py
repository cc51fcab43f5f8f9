"""What MiniHack and the NetHack Learning Environment need beyond the Gym interface."""

import functools
import inspect
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The map is 79 cells wide, and most MiniHack levels fill only its middle.
SHOWN_COLUMNS = 27


def is_game(env: Any) -> bool:
    return any(base.__name__ == "NLE" for base in type(env).__mro__)


def preset() -> dict[str, Any]:
    """The actions and observations of PAIRED's MiniHack agents."""
    from nle import nethack
    from nle.env import NLE

    arguments = {
        "actions": (*nethack.CompassDirection, nethack.Command.OPEN, nethack.Command.KICK),
        "observation_keys": ("glyphs", "blstats"),
    }
    # Otherwise the game's luck follows the real moon, and so the date.
    has_moon = "fix_moon_phase" in inspect.signature(NLE.__init__).parameters
    return {**arguments, "fix_moon_phase": True} if has_moon else arguments


def seed(game: Any, value: int) -> None:
    """`reset(seed=…)` does not reach the game's own generators."""
    game.seed(value, value, reseed=False)


def action_labels(game: Any) -> list[str]:
    names = [getattr(action, "name", str(action)) for action in game.actions]
    return [name if len(name) <= 2 else name.lower() for name in names]


@functools.cache
def _tiles() -> NDArray[np.uint8]:
    """The picture of each glyph."""
    from minihack.tiles import glyph2tile
    from minihack.tiles.glyph_mapper import GlyphMapper

    tiles = GlyphMapper().tiles
    return np.stack([tiles[tile] for tile in glyph2tile]).astype(np.uint8)


def frame(game: Any) -> NDArray[np.uint8]:
    """The middle of the map in MiniHack's tiles, moved as far as it takes to keep the hero in it."""
    glyphs, stats = (
        game.last_observation[game._observation_keys.index(key)] for key in ("glyphs", "blstats")
    )
    spare, hero = glyphs.shape[1] - SHOWN_COLUMNS, int(stats[0])
    left = int(np.clip(np.clip(spare // 2, hero + 3 - SHOWN_COLUMNS, hero - 2), 0, spare))
    cells = _tiles()[glyphs[:, left : left + SHOWN_COLUMNS]]
    rows, columns, height, width, _ = cells.shape
    return cells.transpose(0, 2, 1, 3, 4).reshape(rows * height, columns * width, 3)
