"""Storing a study, with the files that it draws on."""

import hashlib
from pathlib import PurePath

from rockcore.pipeline.ingest.commit import Landed
from rockcore.pipeline.ingest.stage import keep_originals
from rockcore.pipeline.validation import validation_file
from rockcore.store.catalog import EVERYTHING, Scope
from rockcore.store.definitions import Definition
from rockcore.store.objects import Store
from rockcore.study.definition import Study


def define(store: Store, study: Study, landed: list[Landed]) -> str:
    """Store a rehearsed study, and give its key."""
    sha256 = ""
    if study.validation:
        content = validation_file(study.validation)
        keep_originals(store, {(sha256 := hashlib.sha256(content).hexdigest()): content})
        study = study.model_copy(update={"validation": PurePath(study.validation).name})
    return Definition(study, scope_of(landed), sha256).save(store)


def scope_of(landed: list[Landed]) -> Scope:
    """Those files and whatever lands after them; with none, whole tables."""
    if not landed:
        return EVERYTHING
    origin = {
        each.campaign: sorted({file.label for file in each.files if not file.refused})
        for each in landed
    }
    return Scope(min(each.catalog for each in landed), origin)
