"""scikit-learn's conventions, which every clustering method follows."""

from dataclasses import KW_ONLY, dataclass, field, fields
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import SegmenterError, UsageError
from ..options import reject_unknown
from ..threads import thread_count, thread_limit
from .parameters import require_count


class NotFittedError(SegmenterError, AttributeError):
    """A result was asked for before `fit`."""


def ignored(default: Any) -> Any:
    """A parameter of scikit-learn's that changes no result. It is accepted, and has no effect."""
    return field(default=default, kw_only=True, repr=False)


@dataclass(eq=False)
class Clusterer:
    """Base of the methods. Each is a dataclass of parameters; `fit` adds names ending in `_`.

    A positive `n_jobs` is the most threads that a fit may use.
    """

    _: KW_ONLY
    n_jobs: int | None = field(default=None, repr=False)
    verbose: int = ignored(0)

    labels_: np.ndarray = field(init=False, repr=False)

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`. `y` is ignored, as in scikit-learn."""
        threads = thread_count()
        if self.n_jobs is not None and self.n_jobs >= 0:
            threads = min(threads, require_count("n_jobs", self.n_jobs))
        with thread_limit(threads):
            self._fit(X, sample_weight)
        self.n_features_in_ = np.shape(X)[1]
        return self

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        raise NotImplementedError

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """Cluster the rows of `X` and return their labels: from 0, and -1 for noise."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.init}

    def set_params(self, **params: Any) -> Self:
        """Change constructor arguments; they apply from the next fit."""
        reject_unknown(params, self.get_params())
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> SimpleNamespace:
        """What scikit-learn's pipelines and searches ask of an estimator."""
        pairwise = "precomputed" in (getattr(self, name, "") for name in ("metric", "affinity"))
        return SimpleNamespace(
            estimator_type="clusterer",
            requires_fit=True,
            array_api_support=False,
            input_tags=SimpleNamespace(pairwise=pairwise, sparse=False, allow_nan=False),
            target_tags=SimpleNamespace(required=False, multi_output=False),
            transformer_tags=None,
            classifier_tags=None,
            regressor_tags=None,
        )

    if not TYPE_CHECKING:  # a type checker would take it to allow every name

        def __getattr__(self, name: str) -> Any:
            set_by_fit = name.startswith("_") != name.endswith("_")
            if set_by_fit and "labels_" not in vars(self):
                raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit first")
            return object.__getattribute__(self, name)


@dataclass(eq=False)
class IndexedClusterer(Clusterer):
    """The parameters of scikit-learn's neighbour searches. Here the search is always `KDTree`."""

    _: KW_ONLY
    metric: str = field(default="euclidean", repr=False)
    algorithm: str = ignored("auto")
    leaf_size: int = ignored(30)

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        if self.metric not in ("euclidean", "l2", "minkowski"):
            raise UsageError(
                f"{type(self).__name__} takes only the euclidean metric, not {self.metric!r}; "
                "AgglomerativeClustering and KMedoids take others"
            )
        return super().fit(X, y, sample_weight)
