"""XML from other people's machines: nothing is expanded and nothing is fetched."""

import math
import re
from typing import TypeAlias

from lxml import etree

from rockcore.common.errors import BadInput
from rockcore.read.formats import logs

Element: TypeAlias = etree._Element

_PARSER = etree.XMLParser(
    resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
# A column name such as `<2mm` or `<LOD (ppm)` is no tag, and `<Hole>` is followed by a separator.
_ROOT = re.compile(
    r"\s*(?:<[?!].*?)?<(?:\w+:)?([A-Za-z_][\w.-]*+)(?:\s+[\w:.-]+\s*=|\s*/?>(?! *[,;|\t])|\s*\Z)",
    re.DOTALL,
)


def root_name(head: str) -> str:
    """The root element's name, from the first characters of a file; "" if it is not XML."""
    found = _ROOT.match(_COMMENT.sub("", head))
    return found[1] if found else ""


def parse(content: bytes) -> Element:
    """The root element of a whole, well-formed document that has no DOCTYPE."""
    try:
        root = etree.fromstring(content, _PARSER)
    except etree.XMLSyntaxError as error:
        raise BadInput(
            f"its XML is cut short, damaged or past a limit ({error.msg}). Export it again."
        ) from None
    # An entity left unexpanded would silently drop part of an id or a reading.
    if root.getroottree().docinfo.internalDTD is not None:
        raise BadInput("it has a DOCTYPE, and XML entities are never expanded. Remove it.")
    return root


def text_of(element: Element | None) -> str:
    """An element's text, trimmed; "" if there is no element."""
    return "" if element is None else (element.text or "").strip()


def child_texts(element: Element) -> dict[str, str]:
    """The trimmed text of each child, by its name without the namespace."""
    return {child.tag.rpartition("}")[2]: (child.text or "").strip() for child in element}


def first(element: Element, name: str) -> Element | None:
    """The first descendant of a name, in any namespace."""
    return next(element.iterdescendants("{*}" + name), None)


def measure(element: Element, name: str, unit_attribute: str, wanted: str) -> float:
    """The size that a descendant gives, in the wanted unit; NaN if it is absent or zero."""
    found = first(element, name)
    if found is None or not (size := logs.header_number(name, found.text)):
        return math.nan
    return size * logs.unit_factor(name, found.get(unit_attribute, wanted), wanted)
