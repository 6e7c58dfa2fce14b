"""The quality report inside a notebook's cell."""

from html import escape

from crowd_pipeline.pipeline.results.result import Result
from crowd_pipeline.reports.quality import PARENTS, render_quality_report


def report_page(result: Result) -> str:
    """The report, from the tables that the result still has."""
    origin, tables = result.provenance, result.tables_kept(PARENTS)
    return render_quality_report(
        origin.dataset or "Corrected labels",
        tables,
        summary=result.summary,
        read_image=origin.read_image,
        time=origin.time,
        result_id=origin.result_id,
    )


def inline_report(result: Result) -> str:
    """In a frame, so that the report's styles and the notebook's leave each other alone."""
    # In a frame without an address of its own, `#workers` would load the notebook's address.
    page = report_page(result).replace("<head>", '<head><base href="about:srcdoc">', 1)
    style = "width:100%;height:640px;border:0;resize:vertical"
    return f'<iframe sandbox title="Label quality report" style="{style}" srcdoc="{escape(page)}"></iframe>'
