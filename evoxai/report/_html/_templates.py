"""The templates in ``report/_page/templates``, which escape all text."""

from functools import cache
from typing import Any

import jinja2

from evoxai.report._verdict import three_digits
from evoxai.rules._model import count_noun, percent


def render_template(name: str, **fields: Any) -> str:
    """Return a page as HTML."""
    return _environment().get_template(f"templates/{name}").render(**fields)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evoxai.report", "_page"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "percent": "{:.1%}".format,
        "chance": percent,
        "three_digits": three_digits,
        "count": count_noun,
    }
    environment.policies["json.dumps_kwargs"] = {"default": lambda number: number.item()}
    return environment
