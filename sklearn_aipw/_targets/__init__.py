"""What is estimated. A target names its tasks, then turns their cross-fit into an influence."""
