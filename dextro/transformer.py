"""Extrofitting as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np

from dextro.errors import require
from dextro.kernels.discriminants import as_column, discriminant
from dextro.kernels.graphs import Graph, class_residuals
from dextro.kernels.moments import Moments, cross
from dextro.kernels.rows import nonzero_rows, normalize

require("sklearn", "sklearn")
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402


class ExtrofitTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learn extrofitting's map from rows and class labels. Rows of one class are neighbours.

    Parameters
    ----------
    n_components
        The output's width. By default, the input's.
    unlabeled
        The label of rows that have no class. Each is a class of one.

    Attributes
    ----------
    components_, intercept_
        After `fit`, the map: (n_components, n_features) and (n_components,).
    """

    def __init__(self, n_components: int | None = None, unlabeled: Any = None) -> None:
        self.n_components = n_components
        self.unlabeled = unlabeled

    def fit(self, X: Any, y: Any) -> Self:
        """Find the map.

        Parameters
        ----------
        X
            The rows, (n_samples, n_features).
        y
            Each row's class, (n_samples,).

        Returns
        -------
        ExtrofitTransformer
            Itself.
        """
        X, y = validate_data(
            self, X, y, dtype=np.float64, copy=True, ensure_min_samples=2, ensure_min_features=2
        )
        check_classification_targets(y)
        rows, (count, dims) = normalize(X), X.shape
        kept = dims if self.n_components is None else self.n_components
        if not isinstance(kept, int | np.integer) or not 1 <= kept <= dims:
            raise ValueError(f"n_components must be between 1 and {dims}, not {kept!r}.")
        members = np.flatnonzero(nonzero_rows(rows) & (y != self.unlabeled))
        names, labels = np.unique(y[members], return_inverse=True)
        classes = Graph((np.ones(len(members)), (labels, members)), shape=(len(names), count))

        extra = as_column(-class_residuals(rows.mean(axis=1), classes), count, dims)
        expanded = np.column_stack([rows, extra])
        residuals = class_residuals(expanded, classes)
        freedom = len(members) - len(names)
        lda = discriminant(Moments.of(expanded), cross(residuals, residuals), freedom, dims)
        self.components_, self.intercept_ = lda.matrix[:dims, :kept].T, lda.bias[:kept]
        self._n_features_out = kept
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Map rows as `dextro.apply` maps new words, which needs no labels.

        Parameters
        ----------
        X
            The rows, (n_samples, n_features).

        Returns
        -------
        ndarray
            Unit rows, (n_samples, n_components). A zero row stays zero.
        """
        check_is_fitted(self)
        rows = normalize(validate_data(self, X, dtype=np.float64, copy=True, reset=False))
        projected = rows @ self.components_.T + self.intercept_
        return normalize(projected * nonzero_rows(rows)[:, None])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
