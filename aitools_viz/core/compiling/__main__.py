"""Compile the usual kernels now, on two cores: python -m aitools_viz.core.compiling"""

from aitools_viz.core.compiling import helper, plan
from aitools_viz.core.reporting import compilations

if __name__ == "__main__":
    helper.start()
    with compilations.under_way():
        helper.compile_unclaimed()
    for job in plan.jobs():
        kernel, signature = job.resolved()
        kernel.compile(signature)
