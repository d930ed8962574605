from rockcore.simulate import lab
from rockcore.store.objects import Store
from tests.processes import descendants, environment, serving, until


def test_a_run_whose_worker_died_is_marked_crashed_frees_its_slot_and_resumes(tmp_path):
    """Nobody is left to report it, so this waits for three missed heartbeats."""
    store = Store(tmp_path / "rockcore-store")
    store.put("cores.csv", lab.cores(60).to_csv(index=False).encode())
    with serving(tmp_path, environment(ROCKCORE_HOME=tmp_path / "home")) as served:
        run = served.submit(
            "train", target="ucs_mpa", path="cores.csv", families="extra_trees", repeats=60
        )
        until(lambda: len(store.stamps("fits")) > 2, every_s=0.05)
        for process in [
            each
            for each in descendants(served.process)
            if "server_process" not in " ".join(each.cmdline())
        ]:
            process.kill()
        finished = store.stamps("fits")
        assert served.ended(run, 240)["message"] == "Its heartbeats stopped."
        until(lambda: served.champion("ucs_mpa") == 1, 180, 1)
        assert finished.items() <= store.stamps("fits").items()
