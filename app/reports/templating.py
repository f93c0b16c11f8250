"""The templates. Whatever they print is escaped, unless it is one of their own macros."""

import jinja2
from markupsafe import Markup

from forgetcheck.reports.wording import counted, printable


def _shown(value: object) -> object:
    return value if isinstance(value, Markup) else printable(str(value))


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("forgetcheck.reports"),
    autoescape=True,
    finalize=_shown,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters["counted"] = counted
