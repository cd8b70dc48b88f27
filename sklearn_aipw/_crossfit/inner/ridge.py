"""The cross-validated loss of ridge regression, for all penalties at once."""

import numpy as np

from sklearn_aipw._crossfit.inner.people import Split


def held_out_loss(
    X: np.ndarray, y: np.ndarray, splits: list[Split], alphas: np.ndarray, fit_intercept: bool
) -> np.ndarray:
    """The mean squared error of each penalty, where the splits test every row once.

    On centred training rows, with ``X'X = V diag(d) V'``, the coefficients for a penalty are
    ``V diag(1 / (d + alpha)) V' X'y``. So one decomposition serves all penalties. Each fold's
    ``X'X`` and ``X'y`` are those of all rows, less those of the rows left out.
    """
    if fit_intercept:
        X = X - X.mean(axis=0)
        y = y - y.mean()
    n_rows, n_columns = X.shape
    if n_columns > n_rows:
        X = np.linalg.qr(X.T).R.T  # the same inner products between rows, from fewer columns
    full_gram = X.T @ X
    full_moment = X.T @ y

    squared_error = np.zeros(len(alphas))
    for train, test in splits:
        X_out = np.delete(X, train, axis=0)
        y_out = np.delete(y, train)
        gram = full_gram - X_out.T @ X_out
        moment = full_moment - X_out.T @ y_out
        X_test = X[test]
        y_test = y[test]
        if fit_intercept:
            # All rows sum to zero, so the training rows sum to minus the others.
            X_mean = -X_out.sum(axis=0) / len(train)
            y_mean = -y_out.sum() / len(train)
            gram -= len(train) * np.outer(X_mean, X_mean)
            moment -= len(train) * X_mean * y_mean
            X_test = X_test - X_mean
            y_test = y_test - y_mean

        eigenvalues, eigenvectors = np.linalg.eigh(gram)
        rotated_moment = eigenvectors.T @ moment
        shrunken = rotated_moment[:, None] / (eigenvalues[:, None] + alphas)
        coefficients = eigenvectors @ shrunken  # column, penalty
        residuals = y_test[:, None] - X_test @ coefficients
        squared_error += np.sum(residuals**2, axis=0)
    return squared_error / n_rows
