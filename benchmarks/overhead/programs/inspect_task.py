"""The task that Inspect AI runs, in its own environment: a shell tool, and no container."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash


@task
def work() -> Task:
    return Task(
        dataset=[Sample(input="Work.", target="Done")],
        solver=[use_tools(bash()), generate()],
        scorer=includes(),
        sandbox="local",
    )
