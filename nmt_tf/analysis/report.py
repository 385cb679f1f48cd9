"""What an analysis gives its caller."""

import dataclasses
from html import escape
from typing import Any

from nmt_tf.formats.streams import write_text


@dataclasses.dataclass(frozen=True)
class Report:
    """The result of an audit, a comparison or an analysis. A notebook shows its page, and `print` its text.

    Attributes:
        text: What the command prints.
        page: An HTML page with its pictures, which loads nothing and runs no script; "" if it has none.
        data: The findings as Python values. Each function that returns a report says what they are.
    """

    text: str
    page: str = dataclasses.field(default="", repr=False)
    data: Any = dataclasses.field(default=None, repr=False)

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        if not self.page:
            return f"<pre>{escape(self.text)}</pre>"
        return f'<iframe sandbox srcdoc="{escape(self.page)}" width="100%" height="600"></iframe>'


def with_page_written(report: Report, output: str) -> Report:
    """Write the report's page to the file `output`, unless that is empty, and give the report back."""
    if output:
        write_text(output, report.page)
    return report
