"""Saving and loading a bare estimator, in the file format of `AreaClassifier`."""

from __future__ import annotations

from collections.abc import Sequence

from .checks import FilePath
from .classification.model_file import read_scheme, write_scheme
from .classification.scheme import Scheme
from .classifier import AreaClassifier
from .engine.estimator import Estimator
from .errors import InputError


def save_model(
    model: Estimator | AreaClassifier, path: FilePath, names: Sequence[str] | None = None
) -> None:
    """Write a fitted model to a file that `load_model` and QGIS read.

    Weights from this package's builders are recorded, so that QGIS can build them for other areas.
    Pass them the population as a column of the data frame, which tells its name.

    Parameters
    ----------
    model : estimator or AreaClassifier
    path : path
    names : list of str, optional
        One for each cluster.
    """
    if isinstance(model, Estimator):
        model.check_fitted()
    scheme = getattr(model, "scheme_", None)
    if isinstance(model, AreaClassifier):
        scheme = model.fitted_scheme()
    elif scheme is None or scheme.levels[0].models[""].fitted_ is not model.fitted_:  # fitted anew
        scheme = Scheme.from_estimator(model, (), model.neighbourhood_)
    codes, names = [g.code for g in scheme.levels[0].groups], [] if names is None else list(names)
    if names and len(names) != len(codes):
        raise InputError(f"Give a name for each of the {len(codes)} clusters, or none.")
    write_scheme(scheme.edited(dict(zip(codes, names, strict=False))), path)


def load_model(path: FilePath) -> Estimator | AreaClassifier:
    """Read a saved model, which can then `classify` and `predict`.

    Parameters
    ----------
    path : path

    Returns
    -------
    estimator or AreaClassifier
        The estimator, if it is all that the file holds. An `AreaClassifier` if there are rates,
        transforms, edits or several levels, which an estimator would leave out.
    """
    scheme = read_scheme(path)
    top, *lower = scheme.levels
    is_plain = all(v.is_plain and not v.prepared for v in scheme.variables)
    if lower or scheme.edits or not (top.models and is_plain):
        return AreaClassifier.from_scheme(scheme)
    model = top.models[""]
    model.reading_ = scheme.reading
    vars(model)["scheme_"] = scheme  # so that saving it again loses nothing
    return model
