"""A job for `benchmarks.folders`, in a module that worker processes can import."""

from dataclasses import dataclass

from segmenter.batch import Job, Result, Task
from segmenter.options import Options


@dataclass(frozen=True)
class CopyJob(Job[Options]):
    """The least that a job can do, so that all of a run's time is overhead."""

    command = "copy"
    tag = "copied"

    def process(self, task: Task) -> Result:
        task.output(".png").write_bytes(task.source.read_bytes())
        return Result("copied")
