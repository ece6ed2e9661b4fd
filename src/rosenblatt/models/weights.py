"""A model as one weight a feature, where it has that form."""

import numpy as np
from scipy import sparse

from rosenblatt.models.base import Model
from rosenblatt.models.kernel import KernelModel
from rosenblatt.models.linear import LinearModel


def weights_of(model: Model) -> tuple[np.ndarray, np.ndarray] | None:
    """``coef`` and ``intercept``; None for a kernel that is not linear, and for a vote."""
    if isinstance(model, LinearModel):
        return dense(model.coef), model.intercept
    if isinstance(model, KernelModel) and model.support.kernel.function == "linear":
        return np.asarray(model.dual_coef @ model.support.vectors, np.float64), model.intercept
    return None


def dense(matrix: np.ndarray) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix  # type: ignore[attr-defined]
