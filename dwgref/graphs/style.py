"""What all figures share: colours that colour-blind readers can tell apart, and labels that stay text."""

from collections.abc import Hashable, Iterable
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

# From Okabe and Ito's palette.
BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)
DASHES = ("-", "--", "-.", ":")
GREY = "#777777"
SHADES = ListedColormap(matplotlib.colormaps["Blues"](np.linspace(0.35, 1, 128)))
_LONGEST_LABEL = 28


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.2)) -> Axes:
    """The caller's axes, or new ones."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def shadings(edges: Any) -> list[str]:
    """The columns that a plot can be shaded by."""
    return [name for name in ("strength", "score", "probability") if name in edges]


def colour_range(values: Any, shade: str) -> tuple[float, str]:
    """The top of a colour scale that a few outliers cannot wash out, and its colour bar's `extend`."""
    if shade == "probability":
        return 1.0, "neither"
    finite = values[np.isfinite(values)]
    top = float(np.quantile(finite, 0.98 if len(finite) > 50 else 1)) if finite.any() else 0
    return top or 1.0, "max" if (values > (top or 1.0)).any() else "neither"


def label(name: Hashable) -> str:
    """A name as it should be printed: never as mathematics, and shortened in the middle if long."""
    text = " ".join(str(name).split())
    if len(text) > _LONGEST_LABEL:
        text = text[: _LONGEST_LABEL - 12] + "…" + text[-11:]
    return text.replace("$", r"\$")


def font_for(names: Iterable[Hashable]) -> dict[str, Any]:
    """Text properties that add installed fonts for any characters that the default one lacks."""
    families = list(matplotlib.rcParams["font.family"])
    lacking = {ord(character) for name in names for character in str(name) if ord(character) > 127}
    fonts = [
        font for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400
    ]
    fonts = sorted((font for font in fonts if "Last Resort" not in font.name), key=lambda font: font.name)
    for path, family in [
        (font_manager.findfont(font_manager.FontProperties()), None),
        *((f.fname, f.name) for f in fonts),
    ]:
        if not lacking:
            break
        if covered := lacking & font_manager.get_font(path).get_charmap().keys():
            lacking -= covered
            families += [family] if family else []
    return {"fontfamily": families, "usetex": False}
