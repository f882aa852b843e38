"""Running cells in one kernel, since the imports take as long as most notebooks."""

from contextlib import contextmanager

from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

AFRESH = """
import os, matplotlib, pandas
os.chdir({folder!r})
matplotlib.rcdefaults()
pandas.reset_option("^display")
%reset -f
"""


@contextmanager
def kernel():
    # By default, output that is four seconds late is dropped.
    client = NotebookClient(new_notebook(), timeout=180, iopub_timeout=180, shutdown_kernel="immediate")
    with client.setup_kernel():
        yield client


def printed_by(client, cells, folder):
    """What each cell prints, by its id, when they run in `folder` with no name defined."""
    client.nb = new_notebook()
    client.nb.cells = [new_code_cell(AFRESH.format(folder=str(folder))), *cells]
    client.execute(cleanup_kc=False)
    return {cell.id: "".join(output.get("text", "") for output in cell.get("outputs", [])) for cell in cells}
