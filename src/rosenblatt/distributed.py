"""Training on a Dask cluster. See docs/scaling-out.md."""

from typing import TYPE_CHECKING, TypeVar

import numpy as np

from rosenblatt.errors import InputError, needs_extra
from rosenblatt.estimators.averaged import AveragedPerceptron
from rosenblatt.estimators.textbook import PrimalPerceptron, warn_unless_converged
from rosenblatt.features.labels import check_several, check_signs, classes_of
from rosenblatt.learning.batches import check_batchable

if TYPE_CHECKING:
    from rosenblatt.learning.dask_arrays import DaskInput

__all__ = ["fit"]

Estimator = TypeVar("Estimator", AveragedPerceptron, PrimalPerceptron)


def fit(estimator: Estimator, X: "DaskInput", y: "DaskInput") -> Estimator:
    """Fit ``estimator`` on the current Dask client's cluster, and return it.

    Each epoch, every part of the rows makes one pass on the worker that holds it, and the parts'
    weights are mixed. Parts that differ in their mix of classes first exchange rows, once. No row
    comes to the client. The weights depend on the parts and on ``random_state``, and not on the
    workers.

    Parameters
    ----------
    estimator : AveragedPerceptron or PrimalPerceptron
        The latter in floats and without a trace, with ``order`` "cyclic" or "shuffle" and ``keep``
        "last" or "average".
    X : Dask array of shape (rows, features), with NumPy or SciPy sparse blocks
        Each chunk of rows is a part.
    y : Dask array of shape (rows,)
    """
    with needs_extra("dask", "Training on a cluster"):
        from rosenblatt.learning.cluster import Cluster, current_client
        from rosenblatt.learning.dask_arrays import Blocks, aligned
        from rosenblatt.learning.mixing import train_mixed

    if not isinstance(estimator, AveragedPerceptron | PrimalPerceptron):
        raise InputError(
            "A cluster trains an AveragedPerceptron or a PrimalPerceptron, not a "
            f"{type(estimator).__name__}."
        )
    settings = estimator._settings()
    names = list(getattr(X, "columns", ()))
    check_batchable(settings, "on a cluster")
    rows, labels = aligned(X, y)
    cluster = Cluster(current_client())
    blocks = Blocks(cluster, rows, labels)
    classes = check_signs(check_several(classes_of(blocks.labels())))
    parts = blocks.parts(classes)
    del blocks  # the workers may now drop the arrays that the parts were made from
    fitted = train_mixed(cluster, parts, classes, settings)

    estimator._publish(fitted, classes)
    estimator.n_features_in_ = fitted.model.n_features
    if names and all(isinstance(name, str) for name in names):
        estimator.feature_names_in_ = np.array(names, object)
    elif hasattr(estimator, "feature_names_in_"):
        del estimator.feature_names_in_
    if isinstance(estimator, PrimalPerceptron):
        warn_unless_converged(fitted.outcome)
    return estimator
