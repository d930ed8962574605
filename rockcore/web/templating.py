"""From templates to pages. Every value is escaped, and a page may load nothing from elsewhere."""

from functools import cache
from typing import Any
from urllib.parse import quote

from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader

from rockcore.common.formatting import counted, figure, listed
from rockcore.flows.wording import ANSWER_FIELDS, for_form
from rockcore.report.blocks import label, unit_of
from rockcore.report.page import environment

_POLICY = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
}
# A report runs its own scripts, but as a stranger to this origin.
_SANDBOX = {"Content-Security-Policy": "sandbox allow-scripts allow-downloads"}


def page(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    """Render one of `templates/`."""
    html = _environment().get_template(f"{template}.html").render(**values)
    return HTMLResponse(html, status, _POLICY)


def sandboxed(report: bytes) -> HTMLResponse:
    """Return a page of `rockcore.report`, which then cannot act as the user."""
    return HTMLResponse(report, headers=_SANDBOX)


def go_to(path: str) -> RedirectResponse:
    """Answer a form, so that reloading the next page does not send it again."""
    return RedirectResponse(quote(path), 303)


@cache
def _environment() -> Environment:
    reports = environment()
    assert reports.loader
    pages = reports.overlay(loader=ChoiceLoader([PackageLoader("rockcore.web"), reports.loader]))
    pages.filters = reports.filters | {
        "counted": counted,
        "figure": figure,
        "for_form": for_form,
        "label": label,
        "listed": listed,
        "unit": unit_of,
        "thousands": "{:,}".format,
    }
    pages.globals = reports.globals | {"answer_fields": ANSWER_FIELDS}
    return pages
