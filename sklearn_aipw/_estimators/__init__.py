"""The estimators, which run the layers below in order."""
