"""Splits inside a learner that keep each person whole."""
