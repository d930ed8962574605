"""The advice in notes, questions and reasons, which are plain text in the command's words.

Stores keep such text, so its options cannot be fields as an error's are. Each piece of advice is
therefore written here, and `split` knows it again by its exact words. To reword one is to leave
what stores already hold in the command's words.
"""

from rockcore.common.wording import Option, Sentence

_REPLACE, _ADD = Option("replace", True), Option("add", True)

# Comes between a waiting file's question and the command that answers it.
COPY_IS_KEPT = "A copy is kept, so the choice can be added to:"

OTHER_SHEET = Sentence("Choose another with {}.", Option("sheet"))
WHICH_TABLE = Sentence("Send it with {} and the name of one.", Option("table"))
NEW_TABLE = Sentence("Send it with {} and a new name, or", Option("table"))
GIVE_DATE_ORDER = Sentence(
    'Or give the order with {}, as "date=dd/mm/yyyy" or "date=mm/dd/yyyy".', Option("units")
)
REPLACE_OR_ADD_FILE = Sentence(
    "Send it with {} if it takes that file's place, or with {} if the rows of both count.",
    _REPLACE,
    _ADD,
)
REPLACE_OR_ADD_ROWS = Sentence(
    "Send it with {} if it corrects them, or with {} if it does not.", _REPLACE, _ADD
)
MAY_REPLACE_FILE = Sentence("If it should take that file's place, send it with {}.", _REPLACE)
MAY_CORRECT_FILE = Sentence("If it corrects that file, send it with {}.", _REPLACE)

OTHER_GROUP = Sentence("Add data, or name another column with {}, or `none`.", Option("group"))
IGNORE_OR_CHOOSE = Sentence(
    "Leave out with {} what is not known beforehand; if all of it is, name the inputs with {}.",
    Option("ignore"),
    Option("inputs"),
)
OWN_STUDY = Sentence(
    "`promote` makes it the champion; for a study of its own, train again with {}.", Option("name")
)

ALL = [value for value in globals().values() if isinstance(value, Sentence)]


def give_units(columns: list[str]) -> Sentence:
    """Return the advice to say which units some columns are in."""
    return Sentence(
        "Send it with {}, giving the unit of each heading that names none; or put the units in "
        "the headings.",
        Option("units", dict.fromkeys(columns, "UNIT")),
    )


def same_campaign(name: str) -> Sentence:
    """Return the advice to send files again, as part of an earlier campaign."""
    template = "If these revise those, withdraw this campaign and send them with {}."
    return Sentence(template, Option("campaign", name))


def split(text: str) -> list[str | Sentence]:
    """Return a text in parts: each piece of advice as its `Sentence`, and the rest as it is."""
    # Two pieces hold users' names, so they are tried with those that the text seems to give.
    units = text.partition('with --unit "')[2].partition('=UNIT",')[0].split('=UNIT" --unit "')
    campaign = text.partition("them with --campaign ")[2].partition("\n")[0].removesuffix(".")
    for advice in (*ALL, give_units(units), same_campaign(campaign)):
        before, found, after = text.partition(str(advice))
        if found:
            return [*split(before), advice, *split(after)]
    return [text] if text else []
