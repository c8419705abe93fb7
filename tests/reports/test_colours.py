from itertools import combinations

import numpy as np
import pytest
from matplotlib.colors import to_rgb

from surgphase.reports.colours import PALETTE, phase_style

# Viénot, Brettel and Mollon's simulation of dichromats, in linear RGB.
PROTANOPE = [[0.11238, 0.88762, 0], [0.11238, 0.88762, 0], [0.00401, -0.00401, 1]]
DEUTERANOPE = [[0.29275, 0.70725, 0], [0.29275, 0.70725, 0], [-0.02234, 0.02234, 1]]


def test_many_phases_all_look_different():
    assert len({phase_style(index) for index in range(49)}) == 49


@pytest.mark.parametrize("vision", [PROTANOPE, DEUTERANOPE])
def test_colours_stay_apart_without_red_or_green_cones(vision):
    linear = np.array([to_rgb(colour) for colour in PALETTE]) ** 2.2
    seen = (linear @ np.transpose(vision)).clip(0, 1) ** (1 / 2.2)
    assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 0.14
