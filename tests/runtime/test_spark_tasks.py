"""The tasks that run on an executor, without a cluster."""

from engine import Job
from engine.formats.stored import StoredOutputFormat
from engine.formats.text.output import TextOutputFormat
from engine.lib import Sum, Words
from engine.plan.budget import Budget
from engine.plan.plan import Folders, plan_stage
from engine.runtime.spark.tasks import MapInput
from engine.runtime.tasks.task import RunnerLink, TaskContext


def test_a_later_stage_maps_the_pairs_of_the_one_before(tmp_path):
    (tmp_path / "in").write_text("b a b\n")
    Job(Words(), Sum(), output_format=StoredOutputFormat()).run(tmp_path / "in", tmp_path / "pairs")
    plan = plan_stage(Job(map_only=True).stages[0], [], TextOutputFormat(), TextOutputFormat())
    plan = plan._replace(folders=Folders(tmp_path, tmp_path, tmp_path))
    task = MapInput("m", [], Budget(32 << 20), None, 0, [(tmp_path / "pairs/part-00000", None)])

    TaskContext(plan, task, 0, RunnerLink()).execute()

    assert (tmp_path / "m.0.parts/part-00000").read_text() == "a\t1\nb\t2\n"
