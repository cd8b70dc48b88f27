"""From learners and folds to held-out predictions. Nothing here knows of intervals."""
