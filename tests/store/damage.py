"""A small store with every kind of landing, and ways to damage it."""

import json
import warnings
from pathlib import Path

import pandas as pd

from rockcore.common import schema
from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign
from rockcore.store.catalog import Catalog

WAYS = {
    "missing": lambda content: None,
    "empty": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "altered": lambda content: content[:-20] + bytes([content[-20] ^ 1]) + content[-19:],
}
CORES = lab.cores(40)[["hole", "depth_m", "porosity_pct", "ucs_mpa"]]


def damage(store, key, way="missing"):
    if (content := WAYS[way](store.get(key))) is not None:
        store.put(key, content)
    elif store.is_local:
        Path(store.where(key)).unlink()
    else:
        import fsspec

        fsspec.filesystem("s3").rm_file(store.where(key))


def contents(store):
    folders = ("catalog", "tables", "files", "originals", "waiting", "studies", "snapshots")
    keys = sorted(key for folder in folders for key in store.stamps(folder))
    return dict(zip(keys, store.get_many(keys), strict=True))


def part_of(project, campaign, table="lab"):
    """The key of a campaign's latest part of a table."""
    parts = Catalog(project.store).parts(table, withdrawn=True)
    return [part.key for part in parts if part.campaign == campaign][-1]


def send(project, folder, name, rows, table="lab", **options):
    rows.to_csv(path := Path(folder, name), index=False)
    with warnings.catch_warnings(action="ignore"):
        return project.ingest(path, table=table, **options)[0]


def send_round(project, folder, number):
    path = Path(folder, f"R{number}")
    write_campaign(path, number, 1, holes_per_round=2, samples_per_hole=10)
    return project.ingest(path)[0]


def fill(project, folder):
    """Land rows, a correction by another file, a revision, logs, and a campaign to withdraw."""
    send(project, folder, "first.csv", CORES[:6])
    send(project, folder, "second.csv", CORES[6:15])
    send(project, folder, "corrected.csv", CORES[7:8].assign(ucs_mpa=77.7))
    revised = pd.concat([CORES[:1].assign(porosity_pct=9.9), CORES[1:5], CORES[15:18]])
    send(project, folder, "first.csv", revised)
    send_round(project, folder, 1)
    send(project, folder, "wrong.csv", CORES[:2].assign(hole="X", ucs_mpa=[1, 2]))
    project.withdraw("wrong")


def tables(project):
    names = {part.table for part in Catalog(project.store).parts()} | {schema.REPLACED}
    found = {name: project.table(name) for name in sorted(names)}
    return found | {"campaigns": project.campaigns().drop(columns=["landed", "waiting"])}


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, rows in expected.items():
        pd.testing.assert_frame_equal(found[name], rows, obj=name)


def as_released(store):
    """Take away the catalog's copies and checksums, which 0.3.0 did not write."""
    store.delete("catalog/copies")
    for key in store.stamps("catalog"):
        event = store.get_json(key)
        del event["checksum"]
        store.put(key, json.dumps(event).encode())
