"""The report of a study of classes, in a real browser."""

from rockcore.simulate import lab
from tests.stack.pages import MARKUP, opened, titles


def test_it_draws_each_view_and_keeps_a_class_name_as_text(project, browser):
    cores = lab.cores(120).replace({"granite": MARKUP})
    rounds = cores[["rock_type", "vp_m_s", "porosity_pct"]].assign(chainage_m=5.0 * cores.index)
    rounds.to_csv("simulated.csv", index=False)
    run = project.train("simulated.csv", target="rock_type", families="discriminant", repeats=5)
    page = opened(browser, run.report)
    assert {
        "Confusion matrix",
        "Precision and recall of each class",
        "Calibration",
        "Set sizes",
        "Classes along the tunnel",
        "Changes of class",
        "Each input by class",
        "Shapley values",
    } <= titles(page)
    assert MARKUP in page.locator("figure", has_text="Confusion matrix").first.text_content()
    assert page.locator("img, section a").count() == 0
