"""Measure AIPW's product bias, and smooth the residuals so as to remove it.

With ``a = R / pi - 1`` and ``b = R (Y - m) / pi``, the bias of the mean is
``E[E[a | X] E[b | X]]``. One row's own product ``a b`` says nothing of it, since the two share that
row's noise. The product ``a[i] b[j]`` of two independent rows with nearly the same covariates does.

* `grid` divides the rows into cells of like covariates, in many ways.
* `pairs` sums those products within the cells of each division.
* `search` finds the divisions whose sums stand out.
* `components` shares the bias out among them.
* `smoother` predicts residuals from their cells, and undoes its own shrinkage.
* `allowance` says how much of the bias is likely left.

References
----------
Robins, Li, Tchetgen Tchetgen and van der Vaart (2008). Higher order influence functions and minimax
estimation of nonlinear functionals. IMS Collections 2, 335-421.

Liu, Mukherjee and Robins (2020). On nearly assumption-free tests of nominal confidence interval
coverage for causal parameters estimated by machine learning. Statistical Science 35, 518-539.
"""
