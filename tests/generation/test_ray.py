import pytest
from project import Project

ray = pytest.importorskip("ray")


def test_ray_gives_the_same_rows_and_survives_a_lost_worker(project, cli):
    alone = Project(project.folder / "alone").source("news", 30).four_classes()
    alone.build()
    fuse = project.folder / "fuse"
    fuse.touch()
    project.recipe["ray"] = {"workers": 2}
    project.source("news", 30).four_classes(capacity=8, fuse=str(fuse), die_after=20).save()
    try:
        code, _, err = cli("build")
        addresses = {node["NodeManagerAddress"] for node in ray.nodes()}
    finally:
        ray.shutdown()
    assert code == 0 and "standin on ray" in err and "worker was lost" in err and addresses == {"127.0.0.1"}
    rows = "SELECT id, split, text FROM texts ORDER BY id"
    assert project.sql(rows) == alone.sql(rows)
