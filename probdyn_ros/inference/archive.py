"""Operations on what old data says about θ.

An archive is the matrix [[Λ, η], [ηᵀ, ·]] of shape (p + 1, p + 1), with Λ = Σ Yᵀ Σε⁻¹ Y and η = Σ Yᵀ Σε⁻¹ τ.
It holds no prior, so the prior can still be revised. Its last entry is not used.
"""

import numpy as np

from probdyn_ros.base.arrays import Array


def novel_part(new: Array, archive: Array, prior_std: Array, room: float) -> tuple[Array, float]:
    """Return the part of `new` in the directions where `archive` holds less than about `room` times as much.

    A model's error repeats when a motion does. Counted again and again, one motion would outvote all others
    and the covariance would shrink without end. So each direction fills up, and then takes no more.
    Also returns how much of `new` that is, from 0 to 1.
    """
    free = np.flatnonzero(prior_std)
    block, scale = np.ix_(free, free), np.outer(prior_std[free], prior_std[free])
    known, offered = archive[block] * scale, new[block] * scale
    root = np.linalg.cholesky(known + np.diag(1 + 1e-12 * np.diagonal(known)))
    inverse = np.linalg.inv(root)
    gain, directions = np.linalg.eigh(inverse @ offered @ inverse.T)
    from_data = 1 - np.sum((inverse.T @ directions) ** 2, axis=0)  # the rest of the precision is the prior's
    share = np.clip(2 * room * gain / np.maximum(from_data, 1e-9) - 1, 0, 1)
    basis = root @ directions / prior_std[free, None]
    vector = directions.T @ inverse @ (new[free, -1] * prior_std[free])
    part = np.zeros_like(new)
    part[block] = (basis * share * gain) @ basis.T
    part[free, -1] = part[-1, free] = basis @ (share * vector)
    determined = np.maximum(gain, 0) / (1 + np.abs(gain))
    return part, float(share**2 @ determined / max(determined.sum(), 1e-100))


def diffuse(archive: Array, directions: Array) -> Array:
    """Return the archive after θ ← θ + directions · w, with w ~ N(0, I) and `directions` (p, k)."""
    coupling = archive[:, :-1] @ directions
    inner = np.eye(directions.shape[1]) + directions.T @ coupling[:-1]
    half = np.linalg.solve(np.linalg.cholesky(inner), coupling.T)
    return archive - half.T @ half


def release(archive: Array, block: slice, mean: Array, std: Array) -> Array:
    """Return the archive after the parameters in `block`, whose prior was N(mean, std²), took new values."""
    shifted = archive.copy()
    shifted[:-1, -1] -= archive[:-1, block] @ mean
    shifted[-1, :-1] = shifted[:-1, -1]
    directions = np.zeros((len(archive) - 1, len(std)))
    directions[block] = np.diag(std)
    result = diffuse(shifted, directions)
    result[block, :] = result[:, block] = 0
    return result
