"""An example to replace: the fcc Lennard-Jones crystal from its two lattice sums.

It starts in a folder that holds agent_view/ (with your assets) and artifacts/ (with this file).
"""

import itertools
import json
import math
import os
from pathlib import Path

# Each of the plan's Parameters is an environment variable.
RADIUS = float(os.environ["RADIUS"])
# Sites per unit volume, with lengths in nearest-neighbour distances.
DENSITY = math.sqrt(2)


def lattice_sum(power: int) -> float:
    reach = math.ceil(RADIUS * math.sqrt(2))
    sites = (site for site in itertools.product(range(-reach, reach + 1), repeat=3) if sum(site) % 2 == 0)
    distances = (math.hypot(*site) / math.sqrt(2) for site in sites)
    beyond = 4 * math.pi * DENSITY * RADIUS ** (3 - power) / (power - 3)
    return math.fsum(r**-power for r in distances if 0 < r <= RADIUS) + beyond


attraction, repulsion = lattice_sum(6), lattice_sum(12)
# The keys are the names in checks.yaml.
report = {
    "cohesive_energy": attraction**2 / (2 * repulsion),
    "bulk_modulus": 4 * repulsion * (attraction / repulsion) ** 2.5,
}
Path("artifacts/report.json").write_text(json.dumps(report, indent=2))
