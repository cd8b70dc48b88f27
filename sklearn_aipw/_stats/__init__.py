"""The statistics: NumPy and SciPy functions that know nothing of scikit-learn."""
