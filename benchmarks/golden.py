"""Write what rockcore gives for a fixed set of studies, so that two checkouts can be compared.

Usage: python -m benchmarks.golden FOLDER, in each checkout; and then `diff -r` the two folders.
Numbers have nine figures. Times, durations, paths and hashes are masked.
"""

import json
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from starlette.testclient import TestClient

from rockcore import Project, RockClassifier, RockRegressor
from rockcore.models import FAMILIES
from rockcore.simulate import lab
from rockcore.simulate.investigation import write_investigation
from rockcore.simulate.tunnel import write_campaign
from rockcore.web.service import create_service

REAL_TABLES = Path(__file__).resolve().parents[2] / "shared" / "data" / "benchmark"
QUICK = {"repeats": 2, "effort": "quick"}
LINEAR = {"repeats": 2, "families": "linear"}
MASKS = {
    r"(?s)<script[^>]*>[^<]{0,200}plotly\.js v.*?</script>": "PLOTLY",
    r"\b20(2[7-9]|[3-9]\d)-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(\+00:00|Z| UTC)?)?": "TIME",
    r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=\d*[a-f])[0-9a-f]{12,}\b": "HASH",
    r"/tmp/tmp\w+": "FOLDER",
    r'(seconds\\?": ?)[\d.e-]+': r"\1 0",
    r"\b\d+(\.\d+)? s\b": "0 s",
}


def keep(name: str, result: object) -> None:
    """Write one result as text."""
    if isinstance(result, pd.DataFrame):
        result = result.drop(columns=result.filter(like="second")).to_csv(index=False)
    text = result if isinstance(result, str) else json.dumps(result, indent=1, default=str)
    for pattern, mask in MASKS.items():
        text = re.sub(pattern, mask, text)
    text = re.sub(r"(?<![\w.])\d+\.\d{9,}(e[-+]?\d+)?", lambda n: f"{float(n[0]):.9g}", text)
    (OUT / name).write_text(text.replace("><", ">\n<"))


def command(store: str, line: str) -> None:
    """Keep what a command prints."""
    words = [sys.executable, "-m", "rockcore", *line.split(), "--store", store]
    run = subprocess.run(words, capture_output=True, text=True)
    keep(f"command {line}.txt", f"exit {run.returncode}\n{run.stdout}")


def keep_store(name: str, project: Project) -> None:
    """Keep every version's stored summary and tables, the ledgers, the reports and the pages."""
    root, client = Path(name), TestClient(create_service(project.store))
    for study in project.models()["study"]:
        manifests = sorted(root.glob(f"studies/{study}/history/*/*.json"))
        events = [json.loads(path.read_text()) for path in manifests]
        keep(f"{name}-{study}-history.json", events)
        for event in (event for event in events if "run" in event):
            prefix = f"{name}-{study}-{event['version']}"
            for path in (root / "studies" / study / "runs" / event["run"]).iterdir():
                if path.suffix == ".parquet":
                    keep(f"{prefix}-{path.stem}.csv", pd.read_parquet(path))
                elif path.suffix == ".json":
                    keep(f"{prefix}-{path.name}", json.loads(path.read_text()))
        keep(f"{name}-{study}-models.csv", project.models(study))
        keep(f"{name}-{study}-report.html", Path(project.report(study)).read_text())
        keep(f"{name}-{study}-page.html", client.get(f"/studies/{study}").text)
        keep(f"{name}-{study}-api.json", client.get(f"/models/{study}").json())
    for page in ("", "campaigns", "logs"):
        keep(f"{name}-page-{page}.html", client.get(f"/{page}").text)


def cores() -> None:
    """A plain table through its life: a sound campaign, a held one, and a rollback."""
    project = Project("cores", workers=1)
    for seed, (name, factor) in enumerate({"first": 1, "second": 1, "slip": 10}.items()):
        rows = lab.cores(90, seed)
        rows.assign(ucs_mpa=rows["ucs_mpa"] * factor).to_csv(f"{name}.csv", index=False)
    project.train("first.csv", target="ucs_mpa", name="ucs", validation="second.csv", repeats=3)
    project.train(table="ucs", target="rock_type", name="rock", **QUICK)
    for name in ("second", "slip"):
        project.ingest(f"{name}.csv", table="ucs")
        keep(f"cores-retrain-{name}.txt", str(project.retrain("ucs")))
    for study in ("ucs", "rock"):
        keep(f"cores-{study}-predicted.csv", project.predict(study, lab.cores(20, 9), version=1))
    keep("cores-equation.txt", str(project.equation("ucs")))
    keep("cores-design.csv", project.characteristic(table="ucs", target="ucs_mpa", by="rock_type"))
    project.rollback("ucs")
    keep_store("cores", project)
    for line in ("models", "models ucs", "campaigns", "equation ucs", "retrain ucs"):
        command("cores", line)
        command("cores", f"{line} --json")
    train = "train first.csv --target ucs_mpa --name again --families linear --repeats 2"
    command("cores", f"{train} --json")
    command("cores", train)


def tunnel() -> None:
    """Ordered studies of logs, with a round that is forecast and then measured."""
    project, size = Project("tunnel", workers=1), {"holes_per_round": 4}
    write_campaign("drive", 1, 60, **size)
    project.ingest("drive")
    studies = {"explosives_kg": "sdf", "overbreak_m3": "rounds", "support_class": "sdf"}
    for target, table in studies.items():
        if not project.train(table=table, target=target, **LINEAR).published:
            project.promote(target, 1)
    project.train(table="df", target="ucs_mpa", compare=["sdf", "ddf"], **LINEAR)
    write_campaign("next", 61, 2, records=False, **size)
    project.ingest("next")
    for target in studies:
        keep(f"tunnel-{target}-predicted.csv", project.predict(target, "next"))
        keep(f"tunnel-{target}-by-round.csv", project.predict(target, "next", by_round=True))
    command("tunnel", "predict explosives_kg next --report p.html")
    keep("tunnel-predicted.html", Path("p.html").read_text())
    write_campaign("next", 61, 2, **size)
    project.ingest("next")
    project.retrain("explosives_kg")
    for table in ("predictions", "rounds", "zones", "unmatched"):
        keep(f"tunnel-{table}.csv", project.table(table))
    keep_store("tunnel", project)


def investigation() -> None:
    """An AGS file, with its profile, suggestions and design values."""
    project = Project("ground", workers=1)
    write_investigation("site.ags", 14)
    project.train("site.ags", target="ucs_mpa", name="ucs", **QUICK)
    keep("ground-profile.csv", project.predict("ucs", "site.ags", table="point_loads", version=1))
    keep("ground-suggested.csv", project.suggest("ucs", version=1))
    keep("ground-design.csv", project.characteristic(target="ucs_mpa", by="rock_type", study="ucs"))
    keep_store("ground", project)


def families() -> None:
    """Each family by itself, and the two estimators."""
    rows, new = lab.cores(80).dropna(), lab.cores(12, 1).dropna()
    X, X_new = (side.select_dtypes("number").drop(columns="ucs_mpa") for side in (rows, new))
    for family in list(FAMILIES)[1:]:
        model = RockRegressor(families=family, effort="quick", random_state=0)
        model.fit(X, rows["ucs_mpa"])
        keep(f"family-{family}.csv", pd.DataFrame(model.predict_interval(X_new)))
    model = RockClassifier(effort="quick", random_state=0).fit(X, rows["rock_type"])
    keep("family-classes.csv", pd.DataFrame(model.predict_proba(X_new)))


def real_tables() -> None:
    """The terms and leaderboard of each real table, where they are at hand."""
    project = Project("real", workers=1)
    for path in sorted(REAL_TABLES.glob("*.csv")):
        target = pd.read_csv(path, nrows=0).columns[-1]
        run = project.train(path, target=target, name=path.stem, classes=["none"], **LINEAR)
        keep(f"real-{path.stem}.json", [run.inputs, run.notes, run.cautions, run.reason])
        keep(f"real-{path.stem}.csv", run.leaderboard)


if __name__ == "__main__":
    (OUT := Path(sys.argv[1]).resolve()).mkdir(exist_ok=True)
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (cores, tunnel, investigation, families, real_tables)}
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[2:] or parts:
            parts[name]()
