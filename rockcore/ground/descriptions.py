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
_SOILS = {
    "clay", "silt", "sand", "gravel", "cobble", "cobbles", "boulder", "boulders", "peat",
    "topsoil", "soil", "fill", "till", "made",
}  # fmt: skip
_IN_CAPITALS, _WORD = re.compile("[A-Z]{4,}"), re.compile("[A-Za-z]{4,}")


@lru_cache(maxsize=4096)
def rock_type(description: str) -> str | None:
    """Return the main rock of a description, or None if it is a soil or names no known rock.

    By BS 5930 the main rock or soil is in capitals. Without capitals, the first named is taken.

    Examples
    --------
    >>> rock_type("WHITE CHALK"), rock_type("Grey mudstone-rich SANDSTONE with SHALE")
    ('chalk', 'sandstone')
    >>> rock_type("Stiff CLAY with gravel of sandstone")
    """
    for pattern in (_IN_CAPITALS, _WORD):
        for word in map(str.lower, pattern.findall(description)):
            if word in _ROCKS or word in _SOILS:
                return word if word in _ROCKS else None
    return None
