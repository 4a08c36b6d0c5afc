"""The Lennard-Jones energy of a free cluster, in reduced units and with no cut-off."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.spatial.distance import pdist, squareform

Array = NDArray[np.float64]


def energy_and_gradient(coordinates: Array) -> tuple[float, Array]:
    positions = coordinates.reshape(-1, 3)
    inverse2 = 1 / pdist(positions, "sqeuclidean")
    inverse6 = inverse2 * inverse2 * inverse2
    slopes = squareform(24 * inverse2 * inverse6 * (1 - 2 * inverse6))
    gradient = slopes.sum(axis=1)[:, None] * positions - slopes @ positions
    return float(4 * inverse6 @ (inverse6 - 1)), gradient.ravel()


def relax(positions: Array, tolerance: float) -> tuple[float, Array]:
    """The local minimum below `positions`. `tolerance` bounds each component of the gradient."""
    options = {"gtol": tolerance, "ftol": 0}
    result = minimize(energy_and_gradient, positions.ravel(), jac=True, method="L-BFGS-B", options=options)
    return float(result.fun), result.x.reshape(-1, 3)


def softest_mode(positions: Array, step: float = 1e-5) -> float:
    """The lowest eigenvalue of the Hessian, but for the six of rigid motion. Positive at a minimum."""
    flat = positions.ravel()
    rows = [
        energy_and_gradient(flat + shift)[1] - energy_and_gradient(flat - shift)[1]
        for shift in step * np.eye(flat.size)
    ]
    eigenvalues = np.linalg.eigvalsh(np.array(rows) / (2 * step))
    return float(min(sorted(eigenvalues, key=abs)[6:]))
