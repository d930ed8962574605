"""The Python way into a store: all that the commands do, in this process and without Prefect."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from rockcore.common.errors import in_python, worded
from rockcore.common.wording import as_parameter
from rockcore.common.write import write_table
from rockcore.ground.equation import EquationResult
from rockcore.pipeline import decide
from rockcore.pipeline.ground.sources import Source
from rockcore.pipeline.ingest import run as landing
from rockcore.pipeline.ingest.request import IngestRequest, Paths, as_paths
from rockcore.pipeline.predict.files import predict_frame, predict_paths
from rockcore.pipeline.predict.versions import load_version
from rockcore.pipeline.results import Decision, Landing, TrainResult
from rockcore.pipeline.runner import LocalRunner
from rockcore.pipeline.track.monitor import monitor
from rockcore.pipeline.train import run as training
from rockcore.pipeline.train.request import TrainRequest
from rockcore.pipeline.upkeep.audit import Verification
from rockcore.pipeline.upkeep.prune import Pruning, prune
from rockcore.pipeline.views import listing
from rockcore.pipeline.views.export import results_table, stored_table
from rockcore.pipeline.views.interpret import Interpretation, interpret
from rockcore.pipeline.views.report import report_file
from rockcore.read.tabular.dataframe import with_measurements
from rockcore.store.objects import Store
from rockcore.study.by_round import answers_by_round
from rockcore.study.champion import Champion
from rockcore.study.history import History
from rockcore.study.options import with_option_help
from rockcore.study.questions import Questions

if TYPE_CHECKING:
    from rockcore.pipeline.views.period import PeriodSummary


class Project:
    """A site's store of campaigns, studies and champions.

    Bad input raises `rockcore.BadInput`, which is a `ValueError`. Worker processes last only for
    the call that needs them. Nothing is recorded in Prefect's history, and no event is sent.

    Parameters
    ----------
    store : str or path, optional
        A folder or `s3://BUCKET/PREFIX`. By default `ROCKCORE_STORE`, or else `./rockcore-store`.
        It is made when something is first written to it.
    workers : int, optional
        How many fits run at once, counting this process. By default `ROCKCORE_WORKERS`, or else
        one for each core. The results do not depend on it.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from rockcore.simulate import lab
    >>> with TemporaryDirectory() as folder:
    ...     lab.cores(60).to_csv(cores := Path(folder, "simulated.csv"), index=False)
    ...     site = Project(Path(folder, "store"), workers=1)
    ...     run = site.train(cores, target="ucs_mpa", name="ucs", families="linear", repeats=5)
    ...     run.published, len(site.predict("ucs", lab.cores(3, seed=1)))
    (True, 3)
    """

    def __init__(self, store: str | Path | None = None, workers: int | None = None) -> None:
        self.store, self.workers = Store(store).checked(), workers

    def __repr__(self) -> str:
        return f"Project({self.store.url!r})"

    @in_python()
    def ingest(
        self,
        files: Paths,
        *,
        campaign: str | None = None,
        table: str | None = None,
        sheet: str | None = None,
        replace: bool = False,
        add: bool = False,
        units: Mapping[str, str] | None = None,
    ) -> list[Landing]:
        """Add files to the store. Champions forecast the new rounds among them.

        A file that cannot be read, or that waits for one of the last three parameters or for
        `table`, gives a warning; or an error if no other file lands.

        Parameters
        ----------
        files : path or list of paths
            Files, folders or zips.
        campaign : str, optional
            By default, each folder, zip or loose file is a campaign of its own name.
        table : str, optional
            Where CSV, Excel and Parquet files go: a built-in table, or a plain one of your own.
        sheet : str, optional
            The sheet to read in a workbook.
        replace : bool, default False
            The files correct earlier rows where their ids cannot tell, and each takes the place
            of any earlier file of its name.
        add : bool, default False
            The files add to earlier rows where their ids cannot tell, and take no file's place.
        units : dict of str to str, optional
            The units of columns whose names have none, where only a file or its plain table gives
            one. `{"date": "dd/mm/yyyy"}` gives the order of the files' dates.

        Returns
        -------
        list of Landing
            What became of each campaign's files.
        """
        request = IngestRequest(as_paths(files), campaign, table, sheet, replace, add, units or {})
        with LocalRunner(self.workers) as runner:
            campaigns = landing.list_and_read(runner, self.store, request)
            landings = landing.refuse_if_none_landed(landing.ingest(runner, self.store, campaigns))
        _warn(sentence for landed in landings for sentence in landed.problems)
        return landings

    @in_python()
    def reread(self, campaign: str | None = None) -> list[Landing]:
        """Read again, from their kept originals, the files that an earlier release read.

        They gain what today's readers find, such as the point loads of an AGS file. Corrections
        that other files made still hold. Rig logs are left as they are.

        Parameters
        ----------
        campaign : str, optional
            The campaign. By default, all.

        Returns
        -------
        list of Landing
            One for each landing whose files were read again.
        """
        with LocalRunner(self.workers) as runner:
            landings = landing.reread(runner, self.store, campaign)
        _warn(sentence for landed in landings for sentence in landed.problems)
        return landings

    @in_python()
    def interpret(
        self,
        files: Paths | None = None,
        *,
        report: str | Path | None = None,
        sheet: str | None = None,
    ) -> Interpretation:
        """Read the rock from drill logs, with no labels. Nothing is written to the store.

        Parameters
        ----------
        files : path or list of paths, optional
            Logs, as files, folders or zips. By default, those in the store.
        report : path, optional
            An .html file in which to draw the rock.
        sheet : str, optional
            The sheet to read in a workbook.

        Returns
        -------
        Interpretation
            The tables `indices`, `zones`, `rounds` and `positions`, and the `findings` in words.
        """
        result = interpret(self.store, as_paths(files) if files else (), sheet, self.workers)
        _warn(f"Refused: {why}" for why in result.refused)
        if report:
            result.write_page(report)
        return result

    @in_python()
    @with_option_help
    def train(
        self,
        files: Paths | None = None,
        *,
        target: str | None = None,
        name: str | None = None,
        table: str | None = None,
        inputs: Sequence[str] | None = None,
        ignore: Sequence[str] | None = None,
        trust: Sequence[str] | None = None,
        group: str | None = None,
        order: str | None = None,
        classes: Sequence[object] | None = None,
        filter: Mapping[str, Any] | None = None,
        families: Sequence[str] | None = None,
        effort: str | None = None,
        repeats: int | None = None,
        seed: int | None = None,
        sampler: str | None = None,
        scaler: str | None = None,
        validation: str | PathLike[str] | None = None,
        sheet: str | None = None,
        study: str | PathLike[str] | None = None,
        preset: str | None = None,
        campaign: str | None = None,
        **settings: Any,
    ) -> TrainResult:
        """Start a study: score every family, fit a version, and publish it if it passes the gate.

        Parameters
        ----------
        files : path or list of paths, optional
            Files, folders or zips, which are ingested. By default, what the store holds.
        study : path, optional
            A study file. It overrides the preset, and the parameters that are given override it.
        {options}
        **settings
            Any other key of a study file, such as `metrics` or `trials`.

        Returns
        -------
        TrainResult
            The leaderboard and the verdict.
        """
        request = TrainRequest.of(
            files, study, preset, campaign, target=target, name=name, table=table, inputs=inputs,
            ignore=ignore, group=group, filter=filter, families=families, effort=effort,
            repeats=repeats, seed=seed, order=order, classes=classes, trust=trust, sampler=sampler,
            scaler=scaler, validation=validation, sheet=sheet, **settings,
        )  # fmt: skip
        with LocalRunner(self.workers) as runner:
            checked = training.check_request(runner, self.store, request)
            result = training.train(runner, self.store, checked)
        _warn(f"Refused: {why}" for landed in result.ingested for why in landed.refused.values())
        return result

    @in_python()
    def retrain(self, name: str | None = None, *, force: bool = False) -> Any:
        """Screen the rows that have landed since a study last ran, and fit it again.

        Parameters
        ----------
        name : str, optional
            The study. By default, each one that has new rows is screened, and is fitted if that is
            worth it.
        force : bool, default False
            Fit every study whose rows have changed, however little.

        Returns
        -------
        TrainResult or list of TrainResult
            That study's result; or with no name, one for each study that ran.
        """
        with LocalRunner(self.workers) as runner:
            results = training.retrain(runner, self.store, name, force)
        return results[0] if name else results

    @in_python()
    def predict(
        self,
        name: str,
        rows: pd.DataFrame | Paths,
        *,
        version: int | None = None,
        confidence: float = 0.9,
        limit: float | None = None,
        quantiles: Sequence[float] | None = None,
        sheet: str | None = None,
        table: str | None = None,
        by_round: bool = False,
        as_of: int | None = None,
    ) -> pd.DataFrame:
        """Predict with a study's champion.

        Parameters
        ----------
        name : str
            The study.
        rows : DataFrame, path or list of paths
            A table of inputs; or raw logs, as files, a folder or a zip.
        version : int, optional
            A version other than the champion.
        confidence : float, default 0.9
            How often the interval should hold.
        limit : float, optional
            Add `p_above`, the chance of more than this, in the target's unit.
        quantiles : list of float, optional
            Add a column such as `quantile_0.95` for each of these levels.
        sheet : str, optional
            The sheet to read in a workbook.
        table : {"point_loads", "cores"}, optional
            Predict for these rows of a ground investigation's files, from the inputs they have.
        by_round : bool, default False
            Return one row for each round, in place of one for each of its holes or samples.
        as_of : int, optional
            Know only the records that a stored forecast with this `as_of` knew.

        Returns
        -------
        DataFrame
            Each row given, in order, with its prediction, interval, `in_domain` and `note`.
        """
        champion, notes = load_version(History.of(self.store, name), version, as_of), list[str]()
        champion = champion.asked(Questions.of(limit, quantiles, by_round))
        if isinstance(rows, pd.DataFrame):
            predictions = predict_frame(champion, rows, confidence)
        else:
            found = predict_paths(champion, as_paths(rows), confidence, sheet, notes, table)
            predictions = with_measurements(pd.concat(found.parts, ignore_index=True))
            _warn([*dict.fromkeys(notes), *(f"Refused: {why}" for why in found.refused)])
        return answers_by_round(predictions, champion) if by_round else predictions

    @in_python()
    def solve(
        self,
        rows: pd.DataFrame | Paths,
        vary: str,
        limits: Sequence[str] | str,
        confidence: float = 0.95,
        *,
        sheet: str | None = None,
    ) -> pd.DataFrame:
        """Find the range of a control, such as the charge, that meets limits on some studies.

        Parameters
        ----------
        rows : DataFrame, path or list of paths
            A table of the other inputs; or raw logs with their records, for one answer a round.
        vary : str
            The control. Answers are in the unit that `rows` has it in, or else this name's, or
            else the first study's.
        limits : list of str
            Each names a study, as in `"ppv<5"` or `"pull>3.2"`.
        confidence : float, default 0.95
            The least chance that every limit is met at once.
        sheet : str, optional
            The sheet to read in a workbook.

        Returns
        -------
        DataFrame
            Each row given, with `at_least`, `at_most`, `in_domain` and `note`. Both ends are empty
            where no value meets the limits, or the effect is not known. The note says which.
        """
        from rockcore.pipeline.solve.run import Solver

        solver = Solver.of(lambda name: History.of(self.store, name), vary, limits, confidence)
        if isinstance(rows, pd.DataFrame):
            return solver.solve_frame(rows).rows
        notes: list[str] = []
        solved = solver.solve_paths(as_paths(rows), sheet, notes)
        _warn([*dict.fromkeys(notes), *(f"Refused: {why}" for why in solved.refused)])
        return with_measurements(solved.rows)

    def equation(
        self,
        name: str,
        *,
        limits: float | Sequence[float] | None = None,
        version: int | None = None,
        out: str | Path | None = None,
    ) -> EquationResult:
        """Return a study's site law, or else the simplest equation that its rows support.

        Parameters
        ----------
        name : str
            The study.
        limits : float or list of float, optional
            For a site law's table of largest charges, in the target's unit. By default, examples.
        version : int, optional
            The version whose rows to fit. By default the champion, or else the latest.
        out : path, optional
            An .xlsx file, to write a workbook of live formulas to.

        Returns
        -------
        EquationResult
            Its coefficients by rock type, with their limits, range of validity and held-out error.
        """
        from rockcore.pipeline.ground.equation import equation_of

        return equation_of(
            History.of(self.store, name), version, limits, Path(out) if out else None
        )

    @in_python()
    def characteristic(
        self,
        files: Paths | None = None,
        *,
        target: str,
        by: str | Sequence[str] | None = None,
        distribution: str = "lognormal",
        tail: str | None = None,
        study: str | None = None,
        table: str | None = None,
        group: str | None = None,
        trust: str | Sequence[str] | None = None,
        sheet: str | None = None,
    ) -> pd.DataFrame:
        """Return values to design with, allowing for tests of one hole not being independent.

        Parameters
        ----------
        files : path or list of paths, optional
            Files, folders or zips, which are not stored. By default, what the store holds, but
            for campaigns that a study has held.
        target : str
            The measured column.
        by : str or list of str, optional
            The columns whose values each get a row, such as `stratum` or `rock_type`.
        distribution : {"lognormal", "normal"}, default "lognormal"
            How the results are taken to scatter.
        tail : {"low", "high"}, optional
            The side to err on. By default the target's name decides: low for a strength, and high
            for vibration or overbreak. If it cannot, both are given, and a column `tail` names
            them.
        study : str, optional
            Add rows for what this study infers from the point loads, and a column `basis` that
            says which rows are `measured` and which `inferred`.
        table : str, optional
            By default, the one that has the target.
        group : str, optional
            The column that names holes, or "none". By default it is found by its name.
        trust : str or list of str, optional
            Columns whose odd values are right. Otherwise results that seem to be in another unit,
            or swapped with another column, are refused.
        sheet : str, optional
            The sheet to read in a workbook.

        Returns
        -------
        DataFrame
            The `by` columns, `n`, `mean`, `cov`, `cautious_mean` and `fractile_5`.
            `attrs["notes"]` says what was assumed, and `attrs["refused"]` which files were unread.
        """
        from rockcore.pipeline.ground.characteristic import characteristic_table

        champion = self.champion(study) if study else None
        names, vouched = ([arg] if isinstance(arg, str) else list(arg or ()) for arg in (by, trust))
        return characteristic_table(
            self._source(files, table, sheet), target, names, distribution, table=table,
            group=group, champion=champion, tail=tail, trust=vouched,
        )  # fmt: skip

    @in_python()
    def suggest(
        self,
        name: str,
        files: Paths | None = None,
        *,
        count: int = 10,
        version: int | None = None,
        sheet: str | None = None,
    ) -> pd.DataFrame:
        """Rank untested specimens by what a test of each would teach a study.

        Parameters
        ----------
        name : str
            The study.
        files : path or list of paths, optional
            AGS files, or a table of specimens with the study's inputs. By default the store's
            point loads, or else the rows of the study's table that lack the target.
        count : int, default 10
            How many to return, up to 500.
        version : int, optional
            The version whose rows count as tested. By default the champion, or else the latest.
        sheet : str, optional
            The sheet to read in a workbook.

        Returns
        -------
        DataFrame
            The candidates, best first, with `rank`, `gain_pct` and `reason`. `attrs["notes"]`
            counts each rock's candidates and tests, and `attrs["refused"]` lists unread files.
        """
        from rockcore.pipeline.ground.suggest import suggest_tests

        source = self._source(files, None, sheet)
        return suggest_tests(History.of(self.store, name), version, source, count)

    def _source(self, files: Paths | None, table: str | None, sheet: str | None) -> Source:
        if not files:
            return Source.of_store(self.store)
        source = Source.of_files(as_paths(files), table, sheet)
        _warn((f"Refused: {why}" for why in source.refused), depth=2)
        return source

    def champion(self, name: str, version: int | None = None) -> Champion:
        """Load a study's champion, as `load_champion` does.

        Parameters
        ----------
        name : str
            The study.
        version : int, optional
            Another of its versions.
        """
        return load_version(History.of(self.store, name), version)

    def table(
        self, name: str, *, study: str | None = None, version: int | None = None
    ) -> pd.DataFrame:
        """Return a table's current rows, or a table of a run's results.

        Parameters
        ----------
        name : str
            A built-in or plain table; or with `study`, a table such as `predictions` or `scores`.
        study : str, optional
            The study whose run to take it from.
        version : int, optional
            That run's version. By default the champion, or else the latest.
        """
        if study:
            return results_table(self.store, study, version, name)
        return stored_table(self.store, name)

    def export(
        self, name: str, out: str | Path, *, study: str | None = None, version: int | None = None
    ) -> Path:
        """Write a table to a file, in which text that looks like a formula stays text.

        Parameters
        ----------
        name, study, version
            As for `table`.
        out : path
            A .csv, .tsv, .xlsx or .parquet file, which is returned.
        """
        write_table([self.table(name, study=study, version=version)], Path(out))
        return Path(out)

    def report(
        self, name: str, *, version: int | None = None, out: str | Path | None = None
    ) -> Path:
        """Return the path of a version's report, which is one HTML file.

        Parameters
        ----------
        name : str
            The study.
        version : int, optional
            By default the champion, or else the latest.
        out : path, optional
            Where to save a copy.
        """
        return report_file(self.store, name, version, Path(out) if out else None)

    def campaigns(self) -> pd.DataFrame:
        """Return a row for each campaign: its files, its rows and its status."""
        return pd.DataFrame(listing.list_campaigns(self.store))

    def models(self, name: str | None = None) -> pd.DataFrame:
        """Return a row for each study, or for each version of one.

        Parameters
        ----------
        name : str, optional
            The study.
        """
        if name is None:
            return pd.DataFrame(listing.list_studies(self.store))
        study = History.of(self.store, name).describe()
        versions = pd.DataFrame(study["versions"])
        return versions.assign(is_champion=versions["version"] == study["champion"])

    @in_python()
    def monitor(self, name: str, by: str = "campaign") -> pd.DataFrame:
        """Return a study's track record: its forecasts against what was measured later.

        Held rows are counted, and a warning names them.

        Parameters
        ----------
        name : str
            The study.
        by : {"campaign", "week", "month", "row"}
            A period has `rows`, `error`, `rule_error`, `bias`, `coverage` and `drifted`. A row has
            its ids, `measured`, `predicted`, `lower`, `upper` and `version`.
        """
        rows, notes = monitor(History.of(self.store, name), by)
        _warn(notes)
        return rows

    def decisions(self, name: str) -> pd.DataFrame:
        """Return a row for each publication, refusal, promotion, rollback and hold: who and why.

        Parameters
        ----------
        name : str
            The study.
        """
        return pd.DataFrame(History.of(self.store, name).decisions)

    @in_python()
    def summary(self, period: str = "week", out: str | Path | None = None) -> "PeriodSummary":
        """Sum up a week or a month: rounds, metres, forecasts, zones, holds and decisions.

        Parameters
        ----------
        period : str, default "week"
            Such as "2024-W03" or "2024-01"; or "week" or "month", for the latest.
        out : path, optional
            An .html file, in which to save it as a page to print.
        """
        from rockcore.pipeline.views.period import summarise_period

        found = summarise_period(self.store, period)
        if out:
            found.write_page(out)
        return found

    def promote(self, name: str, version: int, reason: str = "", by: str = "") -> Decision:
        """Make a version the champion, whatever the gate said.

        Parameters
        ----------
        name : str
            The study.
        version : int
            The version.
        reason : str, optional
            Why, for the study's history.
        by : str, optional
            Who decides. By default, your login name.
        """
        return decide.promote(self.store, name, version, reason, by=decide.signature(by))

    def rollback(self, name: str, reason: str = "", by: str = "") -> Decision:
        """Return to the champion before this one.

        Parameters
        ----------
        name : str
            The study.
        reason : str, optional
            Why, for the study's history.
        by : str, optional
            Who decides. By default, your login name.
        """
        return decide.rollback(self.store, name, reason, by=decide.signature(by))

    def withdraw(self, campaign: str, reason: str = "", by: str = "") -> Decision:
        """Take a campaign's rows out of every table. Nothing is deleted.

        Parameters
        ----------
        campaign : str
            The campaign.
        reason : str, optional
            Why, for the store's history.
        by : str, optional
            Who decides. By default, your login name.
        """
        return decide.withdraw(self.store, campaign, reason, by=decide.signature(by))

    def restore(self, campaign: str, reason: str = "", by: str = "") -> Decision:
        """Let a withdrawn or held campaign in.

        Parameters
        ----------
        campaign : str
            The campaign.
        reason : str, optional
            Why, for the store's history.
        by : str, optional
            Who decides. By default, your login name.
        """
        return decide.restore(self.store, campaign, reason, by=decide.signature(by))

    @in_python()
    def verify(self, repair: bool = False) -> Verification:
        """Check every object that the store refers to. Damage is returned, and not raised.

        Parameters
        ----------
        repair : bool, default False
            Rebuild what the originals and copies allow. Nothing is deleted.

        Returns
        -------
        Verification
            `is_sound`, and by key what is `damaged`, `repaired` and `lost`.
        """
        from rockcore.pipeline.upkeep.verify import verify

        return verify(self.store, repair)

    @in_python()
    def prune(self, dry_run: bool = False) -> Pruning:
        """Clear what the store can make again. No row, decision, forecast or model is removed.

        Parameters
        ----------
        dry_run : bool, default False
            Only say what would be cleared.

        Returns
        -------
        Pruning
            `freed_bytes`, and by kind the objects that are `removed`.
        """
        return prune(self.store, dry_run)


def _warn(messages: Iterable[str], depth: int = 1) -> None:
    """Warn at the user's line, which is `depth` calls above the caller and its decorator."""
    for message in messages:
        warnings.warn(worded(message, as_parameter), stacklevel=3 + depth)
