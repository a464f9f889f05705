import pytest

from corpus.errors import EngineError, InputError
from corpus.models import load_config, score, train
from corpus.recipe import Ray

ray = pytest.importorskip("ray")
TWO = Ray(workers=2)


@pytest.fixture(scope="module", autouse=True)
def cluster():
    yield
    ray.shutdown()


def test_workers_give_the_scores_of_one_process(exported, release, tmp_path):
    alone = score(exported, release, tmp_path / "alone.parquet", ["dev"])
    shared = score(exported, release, tmp_path / "shared.parquet", ["dev"], ray=TWO)
    assert shared["id"] == alone["id"]
    assert shared["score"].to_numpy() == pytest.approx(alone["score"].to_numpy(), abs=1e-5)


def test_a_fault_on_a_worker_is_told_in_its_own_words(release, tmp_path):
    with pytest.raises(InputError, match="On a Ray worker: tfidf must be fitted first"):
        score("tfidf", release, tmp_path / "scores.parquet", ray=Ray(workers=1))


def test_more_workers_than_the_cluster_can_hold_are_refused_and_not_waited_for(exported, release, tmp_path):
    with pytest.raises(EngineError, match="Ray has room for"):
        score(exported, release, tmp_path / "scores.parquet", ray=Ray(workers=10_000))


def test_a_probe_is_fitted_on_states_that_only_the_workers_read(release, tiny, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("corpus.models.detectors.state_cache.StateCache.base", None)
    base = tiny("llama", seed=5)
    arguments = ["--preset", "frozen", "--base", base, "--ray-workers", 1, "--out", tmp_path / "probe"]
    code, out, _ = cli("train", release, *arguments)
    assert code == 0 and "AUROC 1.000" in out and (tmp_path / "probe" / "policy.json").exists()


def test_tuning_says_how_it_uses_several_devices(release, tmp_path):
    with pytest.raises(InputError, match="accelerate launch"):
        train(release, load_config(base="tfidf"), tmp_path / "out", ray=TWO)
