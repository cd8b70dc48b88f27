"""What a fit does about the product bias. `_stats.remainder` has the statistics.

* `screen` looks for it in the held-out residuals, which is quick.
* `correction` learns, in each training fold, what to add to the outcome model's predictions.
* `treatment` decides between checking and correcting.
"""
