"""The manual's guide as a notebook, in a real kernel and outside the checkout."""

import base64
import re
from pathlib import Path
from xml.etree import ElementTree

import nbformat
from nbclient import NotebookClient

GUIDE = Path(__file__).parents[2] / "docs/guides/python.md"


def test_the_guide_runs_and_its_results_draw_themselves(tmp_path):
    blocks = re.findall(r"^```python\n(.*?)^```", GUIDE.read_text(), re.DOTALL | re.MULTILINE)
    named = 'episcope.evaluate({"a & b": model, "c": model}, episodes=3)'
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(block) for block in [*blocks, named]]
    )
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.outputs]
    # IPython shows an exception in `_repr_html_`, but does not raise it.
    assert [output for output in outputs if output.output_type == "error"] == []
    drawn = [output.data["text/html"] for output in outputs if "text/html" in output.get("data", ())]
    first, last = drawn[0], drawn[-1]
    assert "<table>" in first and "CartPole-v1" in first and "<h4>Findings</h4><p>" in first
    pictures = [base64.b64decode(source) for source in re.findall(r'base64,([^"]+)"', first)]
    assert "return" in {
        text for picture in pictures for text in map(str.strip, ElementTree.fromstring(picture).itertext())
    }
    assert "a &amp; b" in last and "a & b" not in last
    assert (tmp_path / "paper/report.html").is_file() and (tmp_path / "run.episcope").is_file()
