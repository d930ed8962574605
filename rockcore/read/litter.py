"""Files and folders that no user means to send."""

_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "rockcore-store"}
_UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".tmp")


def is_litter(name: str) -> bool:
    folded = name.casefold()
    return folded.startswith((".", "~$")) or folded.endswith(_UNFINISHED) or folded in _NAMES
