"""Sentences that name options, and how the command line and Python each write an option."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Option:
    """An option, by its name in Python, and the value that it should be given, if any."""

    name: str
    value: str | bool | list[str] | Mapping[str, str] | None = None

    def typed(self) -> list[str]:
        """Return the value as it is typed: one text, or one for each pair of a mapping."""
        if isinstance(self.value, Mapping):
            return [f"{key}={each}" for key, each in self.value.items()]
        if isinstance(self.value, list):
            return [",".join(self.value)]
        return [self.value] if isinstance(self.value, str) else []


# Writes an option for its users, or gives None for one that it lacks.
FrontEnd = Callable[[Option], str | None]


def as_flag(option: Option) -> str:
    """Write an option as the command line takes it."""
    flag = "--unit" if option.name == "units" else f"--{option.name}"
    quote = '"' if option.name in ("trust", "units") else ""  # a column name may hold spaces
    return " ".join(f"{flag} {quote}{value}{quote}" for value in option.typed()) or flag


def as_parameter(option: Option) -> str:
    """Write an option as Python takes it."""
    if option.value is None:
        return f"`{option.name}`"
    value = True if option.value is True else json.dumps(option.value, ensure_ascii=False)
    return f"`{option.name}={value}`"


class Sentence:
    """Words with a `{}` for each value, some of which are options. `str` gives the command's words.

    Users' text goes in as a value, never into the template, and so stays as it is.

    Examples
    --------
    >>> sentence = Sentence("For {}, give `{}`.", "{--x}.csv", Option("table", "cores"))
    >>> str(sentence)
    'For {--x}.csv, give `--table cores`.'
    >>> sentence.worded(as_parameter)
    'For {--x}.csv, give `table="cores"`.'
    """

    def __init__(self, template: str, *values: object) -> None:
        self.template, self.values = template, values
        self.options = [value for value in values if isinstance(value, Option)]

    def worded(self, front_end: FrontEnd) -> str:
        """Return the sentence, with its options as a front end writes them."""
        template = self.template
        if front_end is not as_flag:  # the others set their options off in ways of their own
            template = template.replace("`{} {}`", "{}, {}").replace("`{}`", "{}")
        words = [
            (front_end(value) or f"“{value.name}”") if isinstance(value, Option) else value
            for value in self.values
        ]
        return template.format(*words)

    def __str__(self) -> str:
        return self.worded(as_flag)
