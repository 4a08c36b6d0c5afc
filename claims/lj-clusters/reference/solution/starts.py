"""Starting structures: random gases, and pieces cut at random from two packings."""

from itertools import combinations, combinations_with_replacement, product

import numpy as np
from cluster import Array
from scipy.spatial.distance import cdist

BOND = 2 ** (1 / 6)


def fcc_sites() -> Array:
    sites = [site for site in product(range(-5, 6), repeat=3) if sum(site) % 2 == 0]
    return np.array(sites) * BOND / np.sqrt(2)


def mackay_sites(shells: int = 3) -> Array:
    """The k-th shell holds the sums of k corners of one face of the innermost icosahedron."""
    golden = (1 + np.sqrt(5)) / 2
    corners = np.array([np.roll((0, a, b * golden), k) for a in (1, -1) for b in (1, -1) for k in range(3)])
    corners /= np.linalg.norm(corners[0])
    sites = [
        corners[list(chosen)].sum(axis=0)
        for shell in range(shells + 1)
        for chosen in combinations_with_replacement(range(len(corners)), shell)
        if all(corners[i] @ corners[j] > 0 for i, j in combinations(chosen, 2))
    ]
    return np.array(sites) * BOND


def cut(sites: Array, atoms: int, rng: np.random.Generator) -> Array:
    """Too many sites around a random centre, trimmed of those with the fewest neighbours."""
    centre = rng.uniform(-BOND, BOND, 3) / np.sqrt(2)
    nearest = np.argsort(np.linalg.norm(sites - centre, axis=1))
    piece = rng.permutation(sites[nearest[: atoms + rng.integers(atoms // 2)]])
    while len(piece) > atoms:
        neighbours = (cdist(piece, piece) < 1.2 * BOND).sum(axis=1)
        piece = np.delete(piece, neighbours.argmin(), axis=0)
    # Shaken, so that symmetry cannot hold the relaxation on a saddle point.
    return piece + rng.normal(0, 0.02, piece.shape)


def gas(atoms: int, rng: np.random.Generator) -> Array:
    """Atoms at random in a cube, none of them overlapping."""
    side = (2 * atoms) ** (1 / 3)
    positions = rng.uniform(0, side, (1, 3))
    while len(positions) < atoms:
        trial = rng.uniform(0, side, 3)
        if np.linalg.norm(positions - trial, axis=1).min() > 0.9:
            positions = np.vstack([positions, trial])
    return positions


def draw(family: str, atoms: int, count: int, rng: np.random.Generator) -> list[Array]:
    if family == "random":
        return [gas(atoms, rng) for _ in range(count)]
    sites = {"fcc": fcc_sites, "icosahedral": mackay_sites}[family]()
    return [cut(sites, atoms, rng) for _ in range(count)]
