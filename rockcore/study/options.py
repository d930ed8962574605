"""The options of a study, as the command, the Prefect form, the page and `Project` offer them.

Each front end leaves an option empty unless its user sets it. The defaults are those of `Study`,
which lie beneath a preset's and a study file's.
"""

from collections.abc import Callable
from inspect import Parameter, cleandoc, signature
from pathlib import Path
from textwrap import fill, indent
from typing import Any, NamedTuple, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}


class StudyOption(NamedTuple):
    """An option's help, and what it takes: one of some `choices`, or a whole number, or a text.

    `pattern` shows how a text is written, where that is not plain.
    """

    help: str
    pattern: str = ""
    choices: tuple[str, ...] = ()
    is_number: bool = False


OPTIONS = {
    "target": StudyOption("The column to predict, unless a preset or a study file names it."),
    "name": StudyOption("The study's name. By default, the target's."),
    "table": StudyOption(
        "A built-in table, such as cores, rounds or sdf, or a plain one of your own. By default, "
        "the one with the target."
    ),
    "group": StudyOption(
        "The column whose rows are held out together, or none. By default, the hole or stretch."
    ),
    "order": StudyOption(
        "The column that orders the rows along a drive, or none. By default, the date, the "
        "chainage or the round."
    ),
    "classes": StudyOption(
        "The target's classes, from the best ground to the worst; or unordered; or none, for a "
        "number. By default, text is a class.",
        "A,B,C",
    ),
    "inputs": StudyOption("The only inputs to use. By default, all that are fit to be.", "A,B"),
    "ignore": StudyOption("Columns to leave out of the default inputs.", "A,B"),
    "trust": StudyOption(
        "Columns whose odd values are right, though they look swapped or in another unit.", "A,B"
    ),
    "filter": StudyOption("Keep only the rows with these values in a column.", "COLUMN=A,B"),
    "families": StudyOption(
        "The families to compare and blend, or all. By default, the effort decides.", "A,B"
    ),
    "preset": StudyOption("One of the published studies to follow.", choices=(*PRESETS, "none")),
    "effort": StudyOption(
        "How many families and trials to spend. By default, standard.",
        choices=("quick", "standard", "thorough"),
    ),
    "repeats": StudyOption(
        "How often the whole recipe is scored on held-out groups. By default, 30.", is_number=True
    ),
    "seed": StudyOption("Decides every split and random draw. By default, 0.", is_number=True),
    "sampler": StudyOption(
        "How searches pick their trials. By default, each family's own way.",
        choices=("tpe", "grid", "pso"),
    ),
    "scaler": StudyOption(
        "How inputs are scaled. By default, zscore.", choices=("zscore", "minmax", "robust")
    ),
    "validation": StudyOption("A separate file that the version is scored on, once.", "FILE"),
    "campaign": StudyOption("The files' campaign. By default, the name of each folder or file."),
    "sheet": StudyOption("The sheet to read in a workbook."),
}


def with_option_parameters(
    declare: Callable[[str, StudyOption], tuple[Any, Any]],
) -> Callable[[Function], Function]:
    """Show a function's `**options` as one parameter for each option, to Typer or to Prefect.

    They follow its first parameter, which names the files. `declare` takes an option's name and
    the option, and gives the parameter's annotation and default.
    """

    def decorate(function: Function) -> Function:
        first, *others, _ = signature(function).parameters.values()
        added = []
        for name, option in OPTIONS.items():
            annotation, default = declare(name, option)
            kind = Parameter.POSITIONAL_OR_KEYWORD
            added.append(Parameter(name, kind, default=default, annotation=annotation))
        parameters = [first, *added, *others]
        vars(function)["__signature__"] = signature(function).replace(parameters=parameters)
        return function

    return decorate


def with_option_help(function: Function) -> Function:
    """Put the options' help in place of `{options}` among a docstring's parameters."""
    entries = []
    for name, option in OPTIONS.items():
        choices = ", ".join(map(repr, option.choices))
        entries += [
            f"{name} : {{{choices}}}" if choices else name,
            indent(fill(option.help, 88, break_on_hyphens=False), "    "),
        ]
    function.__doc__ = cleandoc(function.__doc__ or "").replace("{options}", "\n".join(entries))
    return function
