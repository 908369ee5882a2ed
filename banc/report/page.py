"""An executed report notebook as one HTML file: no code, no script, no log, nothing fetched."""

from pathlib import Path
from typing import Any

from nbconvert import HTMLExporter
from traitlets.config import Config


def report_html(notebook: Any) -> str:
    """Cells tagged `analyst` speak to whoever runs the notebook, and are left out."""
    config = Config({"TagRemovePreprocessor": {"enabled": True, "remove_cell_tags": ["analyst"]}})
    exporter: Any = HTMLExporter(  # type: ignore[no-untyped-call]
        config=config,
        template_name="basic",
        template_file=str(Path(__file__).with_name("page.html.j2")),
        exclude_input=True,
        exclude_anchor_links=True,
    )
    return str(exporter.from_notebook_node(notebook)[0])
