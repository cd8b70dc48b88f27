"""Splits inside a learner, which either know their people or say by name that they do not.

A learner is a tree of estimators, and the people are handed down it one level at a time
(`fitting`). For the length of one estimator's fit:

1. Its own splits are made from its people (`people`), and given to it as its `cv` (`splitter`).
   A few estimators that split without a `cv` have `recipes`.
2. Each child that splits rows is replaced by a stand-in (`stand_in`). When the parent fits that
   child, the parent's `record` proves which rows the child was given, and the child is fitted in
   the same way, from step 1. If an unknown parent has rewritten `X`, a `rehearsal` shows how.
3. The user's own `cv` and children are put back (`removal`).

Where there is no proof, as after a resampling, the child and all below it are given no ids, and
each of their splits warns by name. Splits that no ids could mend are named before any fit
(`survey`).
"""
