import pytest

from rockcore import Project
from rockcore.simulate import lab
from rockcore.store.objects import Store
from tests.processes import environment, finish, start
from tests.store.test_damage import DamageContract, sound  # noqa: F401
from tests.store.test_objects import StoreContract


class TestOnS3(StoreContract):
    @pytest.fixture
    def store(self, s3, request):
        return Store(f"s3://rockcore/{request.node.name}").checked()


class TestDamageOnS3(DamageContract):
    @pytest.fixture
    def site(self, s3, sound, tmp_path):  # noqa: F811
        project = Project(f"s3://rockcore/{tmp_path.name}", workers=1)
        project.store.put_many(sound.objects)
        return project


def test_prune_clears_a_buckets_caches_and_leaves_its_versions_whole(s3, tmp_path):
    site, cores = Project("s3://rockcore/pruned", workers=1), lab.cores(90)
    for rows in (cores[:60], cores[60:]):
        rows.to_csv(file := tmp_path / f"simulated-{len(rows)}.csv", index=False)
        site.ingest(file, table="lab")
        site.train(table="lab", target="ucs_mpa", name="ucs", families="linear", repeats=5)
    predicted, record = site.predict("ucs", cores), site.monitor("ucs", by="row")
    assert set(site.prune().removed) == {"fits", "reports"}
    assert not site.store.listing("fits") and site.verify().is_sound
    assert site.predict("ucs", cores).equals(predicted)
    assert len(record) == 30 and site.monitor("ucs", by="row").equals(record)


@pytest.mark.parametrize(
    ("store", "settings", "said"),
    [
        ("s3://absent/site", {}, "There is no bucket 'absent'"),
        ("s3://rockcore/site", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "Check AWS_ACCESS_KEY_ID"),
    ],
)
def test_a_store_that_cannot_be_used_gives_one_message(s3, tmp_path, store, settings, said):
    error = finish(
        start("models", "--store", store, cwd=tmp_path, env=environment(**settings)), code=2
    )
    assert said in error
    assert len(error.splitlines()) == 1
