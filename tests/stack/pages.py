"""Opening a page in the browser, and reading it."""

from pathlib import Path

MARKUP = '<a href="x">a</a></script><img src=x onerror=alert(1)>'


def opened(browser, path, width=1280, unfold=True):
    """The page, once it has drawn every figure without an error, a dialog or a request."""
    page, faults = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on(
        "request",
        lambda request: (
            request.url.startswith(("file:", "blob:", "data:")) or faults.append(request.url)
        ),
    )
    for event in ("pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.goto(Path(path).resolve().as_uri())
    page.wait_for_selector("body[data-drawn]")
    marks = ".point, .js-line, .box, .hm image"
    empty = page.evaluate(
        f"[...document.querySelectorAll('.plot')].filter(p => !p.querySelector('{marks}')).map(p "
        "=> p.closest('figure').textContent)"
    )
    assert (faults, empty) == ([], [])
    assert Path(path).stat().st_size < 10e6
    if unfold:
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    return page


def titles(page):
    return {
        text.partition("Save")[0].strip() for text in page.locator("figure h3").all_inner_texts()
    }


def saved(page, title):
    with page.expect_download() as download:
        page.locator("figure", has=page.locator("h3", has_text=title)).first.get_by_role(
            "button"
        ).click()
    return Path(download.value.path()).read_text("utf-8-sig")
