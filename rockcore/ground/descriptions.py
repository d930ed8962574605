"""The rock type in a geologist's description."""

import re
from functools import lru_cache

_NAMES = """
    amphibolite andesite anhydrite anorthosite aplite argillite arenite calcarenite calcilutite
    calcirudite calcisiltite dacite diatomite diorite dolerite dolomite dunite eclogite evaporite
    felsite granite granodiorite granulite greywacke halite ignimbrite kimberlite laterite lignite
    marlite migmatite monzonite mylonite norite pegmatite pelite peridotite phonolite phyllite
    psammite pyroxenite quartzite rhyodacite rhyolite semipelite serpentinite syenite teschenite
    tonalite trachyte tuffite
    agglomerate arkose basalt breccia chalk chert coal conglomerate diabase gabbro gneiss gypsum
    hornfels lamprophyre marble marl porphyry schist seatearth shale skarn slate travertine tuff
    claystone dolostone greenstone gritstone ironstone limestone marlstone mudstone sandstone
    siltstone soapstone
"""
_ROCKS = {prefix + name for name in _NAMES.split() for prefix in ("", "meta", "micro")}
_NO_ROCK = {
    "clay", "silt", "sand", "gravel", "cobble", "boulder", "peat", "topsoil", "soil", "fill",
    "till", "made", "backfill", "spoil", "concrete", "asphalt", "tarmac", "tarmacadam", "grout",
    "void", "cavity", "working", "goaf",
}  # fmt: skip
# What follows a name that only qualifies another, as in "coal measures" or "mudstone-rich".
_QUALIFIES = (
    r"(?i:-(?:rich|bearing|like|sized?|filled|stained)"
    r"| (?:measures|mine|workings?|bands|partings|laminae|lenses|nodules|veins))\b"
)
_IN_CAPITALS = re.compile(rf"[A-Z]{{4,}}+(?!{_QUALIFIES})")
_WORD = re.compile(rf"[A-Za-z]{{4,}}+(?!{_QUALIFIES}|(?i: clasts))")
# What a rock holds or has among it, as far as the end of the sentence.
_MINOR = re.compile(r"(?i)\b(?:with|containing|including|occasional|rare)\b[^.;:]*")
_NO_CORE = re.compile(r"(?i)\W*(?:no (?:core )?recovery|(?:assumed zone of )?core loss)\b")


@lru_cache(maxsize=4096)
def rock_type(description: str) -> str | None:
    """Return the main rock of a description, or None if it is no rock or names no known one.

    By BS 5930 the main rock or soil is in capitals. Without capitals, the first named is taken,
    but none that comes after "with". A void, made ground or lost core has no rock type.

    Examples
    --------
    >>> rock_type("WHITE CHALK"), rock_type("Grey mudstone-rich SANDSTONE with SHALE")
    ('chalk', 'sandstone')
    >>> rock_type("Stiff CLAY with gravel of sandstone")
    >>> rock_type("MUDSTONES and SILTSTONES with sandstone bands")
    'mudstone'
    >>> rock_type("VOID (old coal workings)")
    """
    if _NO_CORE.match(description):
        return None
    main = _MINOR.sub("", description)
    # Where all is in capitals, they mark nothing.
    marked = [] if description.isupper() else _IN_CAPITALS.findall(description)
    for word in map(str.lower, [*marked, *_WORD.findall(main)]):
        singulars = word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)
        for name in (word, *singulars):
            if name in _ROCKS or name in _NO_ROCK:
                return name if name in _ROCKS else None
    return None
