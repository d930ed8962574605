import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as oracle
from sklearn.utils.estimator_checks import check_estimator

from rockcore import BadInput, RockClassifier
from rockcore.common.packing import pack, unpack
from rockcore.learn.classification import Classification, OrderedClassification
from rockcore.models.folds import stratified_folds
from rockcore.simulate import lab

INPUTS = ["porosity_pct", "bulk_density_g_cm3", "is50_mpa", "vp_m_s"]
KNOWN, FRESH = lab.cores(300), lab.cores(1500, seed=1)
GRADES = ["strong", "medium", "fair", "weak"]


def grades(cores):
    return pd.cut(cores["ucs_mpa"], [0, 40, 70, 110, np.inf], labels=GRADES[::-1]).astype("str")


def covered(model, X, labels, confidence=0.9):
    return model.predict_set(X, confidence)[labels.to_numpy()[:, None] == model.classes_].mean()


@pytest.fixture(scope="module")
def model():
    return RockClassifier(random_state=0).fit(KNOWN[INPUTS], KNOWN["rock_type"], KNOWN["hole"])


def test_it_passes_scikit_learns_checks():
    model = RockClassifier("linear,discriminant,gaussian_process", random_state=0)
    results = check_estimator(model, on_fail=None, on_skip=None)
    assert [
        (each["check_name"], each["exception"]) for each in results if each["status"] == "failed"
    ] == []


def test_its_probabilities_come_true_in_new_holes_and_its_sets_hold(model):
    assert not model.failed_
    stated = model.predict_proba(FRESH).max(axis=1).mean()
    assert stated == pytest.approx(model.score(FRESH, FRESH["rock_type"]), abs=0.05)
    assert stated > 0.75
    for confidence in (0.9, 0.97):
        assert covered(model, FRESH, FRESH["rock_type"], confidence) >= confidence - 0.03
    assert model.predict_set(FRESH).sum(axis=1).mean() < 1.5


@pytest.mark.parametrize("missing", [INPUTS[:1], INPUTS[:2], INPUTS[1:], INPUTS[:3], INPUTS])
def test_sets_still_hold_with_inputs_missing(model, missing):
    gappy = FRESH.assign(**dict.fromkeys(missing, np.nan))
    assert covered(model, gappy, FRESH["rock_type"]) >= 0.85


def test_a_model_is_the_same_after_packing_and_row_by_row(model):
    loaded = unpack(pack(model.model_))
    assert loaded.assess(FRESH).equals(model.assess(FRESH))
    assert loaded.predict(FRESH[7:8])[0] == pytest.approx(model.predict_proba(FRESH)[7], rel=1e-5)


def test_ordered_sets_have_no_holes_and_end_in_the_cautious_class():
    X = KNOWN[["vp_m_s", "rock_type"]]
    model = RockClassifier(effort="quick", random_state=0, classes=GRADES)
    assessed = model.fit(X, grades(KNOWN), KNOWN["hole"]).assess(FRESH, 0.97)
    assert all(each in "|".join(GRADES) for each in assessed["plausible"])
    assert assessed["plausible"].str.count(r"\|").max() >= 2
    assert (assessed["cautious"] == assessed["plausible"].str.split("|").str[-1]).all()
    assert model.classes_.tolist() == sorted(GRADES)
    by_name = assessed[[f"p_{name}" for name in model.classes_]]
    assert model.predict_proba(FRESH) == pytest.approx(by_name.to_numpy())
    assert "ordinal" in model.inner_scores_.index
    with pytest.raises(BadInput, match="not in `classes`: weak"):
        model.set_params(classes=GRADES[:3]).fit(X, grades(KNOWN))


def test_spellings_are_one_class_and_a_class_of_one_hole_is_kept():
    labels = KNOWN["rock_type"].mask(KNOWN["hole"] == KNOWN["hole"][0], "fault gouge")
    typed = labels.mask(KNOWN.index % 4 == 1, " " + labels.str.upper().str.replace(" ", ""))
    clean, messy = (
        RockClassifier(effort="quick", random_state=0).fit(KNOWN[INPUTS], each, KNOWN["hole"])
        for each in (labels, typed)
    )
    assert "fault gouge" in messy.classes_
    assert messy.assess(FRESH).equals(clean.assess(FRESH))


def test_a_family_that_does_not_suit_says_so():
    with pytest.warns(UserWarning, match="svr is left out: it predicts numbers"):
        RockClassifier("linear,svr").fit(KNOWN[INPUTS], KNOWN["rock_type"])
    with pytest.raises(BadInput, match="it needs the order"):
        RockClassifier("ordinal").fit(KNOWN[INPUTS], KNOWN["rock_type"])


def test_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    y, predicted = rng.integers(3, size=50), rng.dirichlet([3, 3, 3], 50)
    scores = Classification(["a", "b", "c"]).metrics(y.astype(float), predicted)
    assert scores == pytest.approx(
        {
            "brier": oracle.brier_score_loss(y, predicted),
            "log_loss": oracle.log_loss(y, predicted),
            "accuracy": oracle.accuracy_score(y, predicted.argmax(axis=1)),
            "balanced_accuracy": oracle.balanced_accuracy_score(y, predicted.argmax(axis=1)),
            "skill": oracle.d2_brier_score(y, predicted),
        }
    )


def test_a_far_miss_costs_more_than_a_near_one_only_in_order():
    y, sure = np.zeros(4), np.eye(4)
    assert Classification(GRADES).loss(y, sure).tolist() == [0, 2, 2, 2]
    assert OrderedClassification(GRADES).loss(y, sure) == pytest.approx([0, 1 / 3, 2 / 3, 1])


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_groups_whole_and_spread_a_rare_class(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(40, size=400)
    classes = np.where((groups < 5) & (rng.random(400) < 0.5), 2, rng.integers(2, size=400))
    folds = stratified_folds(groups, classes, 5, rng)
    assert pd.Series(folds).groupby(groups).nunique().max() == 1
    assert set(folds[classes == 2]) == set(range(5))
