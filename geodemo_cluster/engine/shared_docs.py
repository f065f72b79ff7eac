"""The arguments that several of an estimator's methods take."""

PARAMETERS = """
X : array or data frame of shape (n_areas, n_fields)
    The attributes, with NaN for missing values. Text and no-data codes are read by `read_table`.
y : None
    Ignored, as by scikit-learn's clusterers.
weights : Weights or libpysal graph, optional
    Who influences whom among these areas, for a method that uses geography. Their ids are
    matched to a data frame's index. If either has none, rows are paired in order.
sample_weight : array of shape (n_areas,), optional
    How many times each row of X counts.
context : array of shape (n_areas,), optional
    The relevance of each row of X, from 0 to 1. Areas at 0 get no cluster.
population : array of shape (n_areas,), optional
    The people in each row of X, or NaN. `SpatialMixture` trusts the values of small ones less.
"""
