"""Pages as a store keeps them: all load one copy of Plotly, which is most of a page's size."""

from rockcore.report.page import plotly_script
from rockcore.store.objects import Store

PLOTLY = "assets/plotly.min.js"
# Users' text is escaped, so only the template can write these. Plotly starts with its licence.
_INLINE, _LINKED, _END = b"<script>/**\n* plotly.js", b'<script src="', b"</script>"
_OWN_SCRIPTS, _NEARBY_SCRIPTS = b"'none'; script-src ", b"'none'; script-src 'self' file: "


def keep_page(store: Store, key: str, page: bytes, kept: bytes = b"") -> None:
    """Store a self-contained page without its Plotly, unless it is as `kept` already."""
    script = plotly_script()
    if [stored.size_bytes for stored in store.listing(PLOTLY).values()] != [len(script)]:
        store.put(PLOTLY, script)
    link = b'%s%s">' % (_LINKED, ("../" * key.count("/") + PLOTLY).encode())
    page = _with_script(page, _INLINE, link).replace(_OWN_SCRIPTS, _NEARBY_SCRIPTS, 1)
    if page != kept:
        store.put(key, page)


def self_contained(kept: bytes) -> bytes:
    """Return a stored page with Plotly inside it, so that it can be saved or sent anywhere."""
    page = kept.replace(_NEARBY_SCRIPTS, _OWN_SCRIPTS, 1)
    return _with_script(page, _LINKED, b"<script>" + plotly_script())


def _with_script(page: bytes, start: bytes, script: bytes) -> bytes:
    """Return a page with `script` in place of the element that begins with `start`, if any."""
    before, found, rest = page.partition(start)
    return before + script + _END + rest.partition(_END)[2] if found else page
