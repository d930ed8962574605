"""Prefect's UI in the browser."""


def log_in_to_prefect(browser, served, password):
    """A page of the UI, once its login has taken the password. It reaches no other address."""
    page = browser.new_page()
    page.set_default_timeout(90_000)
    page.route(lambda url: not url.startswith(served.ui), lambda route: route.abort())
    page.goto(served.ui)
    page.locator("input[type=password]").fill(f"rockcore:{password}")
    with page.expect_response("**/admin/version") as answer:
        page.keyboard.press("Enter")
    assert answer.value.ok
    page.locator("input[type=password]").wait_for(state="detached")
    return page
