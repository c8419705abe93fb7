"""How each phase is drawn, so that colour-blind readers can tell them apart."""

from typing import NamedTuple

# Okabe and Ito's palette, without its black, which is kept for stripes.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#56b4e9", "#d55e00", "#f0e442", "#cc79a7")
STRIPE_HEIGHT = 0.2


class Stripe(NamedTuple):
    """A line along a bar, at `level` from its top (0) to its bottom (1)."""

    colour: str
    level: float


class PhaseStyle(NamedTuple):
    """A bar's colour, and the stripe that sets it apart once the colours are used up."""

    colour: str
    stripe: Stripe | None


# Unlike hatching, a stripe along the bar still shows in a segment one pixel wide.
_STRIPES = (
    None,
    *(Stripe(colour, level) for level in (0.5, 0.25, 0.75) for colour in ("#000000", "#ffffff")),
)


def phase_style(index: int) -> PhaseStyle:
    """The style of the phase at `index`. The first 49 are distinct."""
    lap, colour = divmod(index, len(PALETTE))
    return PhaseStyle(PALETTE[colour], _STRIPES[lap % len(_STRIPES)])
