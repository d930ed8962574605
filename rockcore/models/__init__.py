"""Model families. Each is imported only when asked for, since some need torch."""

from importlib import import_module
from typing import TYPE_CHECKING

from rockcore.common.errors import unknown

if TYPE_CHECKING:
    from rockcore.models.family import BaseFamily, Family

# A family's name is also that of its module in `regressors`.
FAMILIES = {
    "mean": "MeanRegressor",
    "linear": "LinearRegressor",
    "equation": "EquationRegressor",
    "random_forest": "RandomForestRegressor",
    "extra_trees": "ExtraTreesRegressor",
    "boosting": "BoostingRegressor",
    "gaussian_process": "GaussianProcessRegressor",
    "svr": "SVRRegressor",
    "pso_svr": "PSOSVRRegressor",
    "elm": "ELMRegressor",
    "rbf": "RBFRegressor",
    "lm": "LMRegressor",
    "br": "BRRegressor",
    "scg": "SCGRegressor",
    "mlp": "MLPRegressor",
    "cnn": "CNNRegressor",
    "lstm": "LSTMRegressor",
    "transformer": "TransformerRegressor",
}
# The families for classes, each as its module in `classifiers` and its class.
CLASSIFIERS = {
    "mean": "linear.SharesClassifier",
    "linear": "linear.LogisticClassifier",
    "ordinal": "linear.OrdinalClassifier",
    "discriminant": "linear.DiscriminantClassifier",
    "random_forest": "forests.RandomForestClassifier",
    "extra_trees": "forests.ExtraTreesClassifier",
    "boosting": "boosting.BoostingClassifier",
    "gaussian_process": "kernel.GaussianProcessClassifier",
    "mlp": "network.MLPClassifier",
}
# Every family that can be asked for, in the order that they are fitted and blended.
FAMILY_NAMES = list(FAMILIES | CLASSIFIERS)
# These are not chosen: each joins a recipe whenever the inputs allow.
CORRELATIONS = {
    "textbook_factor": "TextbookFactor",
    "site_factor": "SiteFactor",
    "rate_factor": "RateFactor",
}
# So do these, which `learn.laws` finds.
LAWS = ("square_root_law", "cube_root_law", "free_law", "power_law", "kuz_ram", "free_kuz_ram")
RULES = (*CORRELATIONS, *LAWS)


def find_family(name: str) -> "type[Family]":
    """Import and return the family of this name."""
    if name in CORRELATIONS:
        return getattr(import_module(f"{__name__}.regressors.correlations"), CORRELATIONS[name])
    if name not in FAMILIES:
        raise unknown("family", name, FAMILIES)
    return getattr(import_module(f"{__name__}.regressors.{name}"), FAMILIES[name])


def find_classifier(name: str) -> "type[BaseFamily]":
    """Return the class of one of `CLASSIFIERS`."""
    module, class_name = CLASSIFIERS[name].split(".")
    return getattr(import_module(f"{__name__}.classifiers.{module}"), class_name)


def __getattr__(attribute: str) -> "type[Family]":
    for name, class_name in FAMILIES.items():
        if class_name == attribute:
            return find_family(name)
    raise AttributeError(f"module {__name__!r} has no attribute {attribute!r}")
