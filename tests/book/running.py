"""Runs a chapter as a reader does, and then runs each of its cells again."""

import copy
import os
import sys
from pathlib import Path

from nbclient import NotebookClient

WIDGET = "application/vnd.jupyter.widget-view+json"


def client_for(notebook, folder):
    os.environ["PATH"] = os.pathsep.join(
        [str(Path(sys.executable).parent), os.environ["PATH"]]
    )
    return NotebookClient(
        notebook, timeout=900, resources={"metadata": {"path": folder}}
    )


def run_at_the_keyboard(notebook, folder, seconds):
    """Run All, as JupyterLab sends it: a failed check is a notice and no error."""
    client = client_for(notebook, folder)
    client.timeout, client.shutdown_kernel = seconds, "immediate"
    client.on_notebook_start = lambda notebook: setattr(client.kc, "allow_stdin", True)
    client.execute()


def shown_by(cell, client):
    """What a reader sees below the cell."""

    def widget(model_id):
        state = client.widget_state[model_id]
        children = [
            child.removeprefix("IPY_MODEL_") for child in state.get("children", ())
        ]
        return [state.get("value"), *map(widget, children)]

    rich = [output.data for output in cell.outputs if "data" in output]
    printed = "".join(output.get("text", "") for output in cell.outputs)
    return [
        printed,
        *(widget(d[WIDGET]["model_id"]) if WIDGET in d else d for d in rich),
    ]


def cells_that_change_when_rerun(notebook, folder):
    """Run the notebook, and then its cells from last to first.

    In that order no cell is helped by the rerunning of one before it.
    """
    count = len(notebook.cells)
    twice = copy.deepcopy(notebook)
    twice.cells += copy.deepcopy(notebook.cells[::-1])
    client = client_for(twice, folder)
    client.execute()
    return [
        index
        for index, (first, again) in enumerate(
            zip(twice.cells[:count], twice.cells[::-1])
        )
        if first.cell_type == "code"
        and "timed" not in first.metadata.get("tags", ())
        and shown_by(first, client) != shown_by(again, client)
    ]
