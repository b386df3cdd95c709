"""Filling the templates, which escape all text."""

import base64
from collections.abc import Collection
from functools import cache
from typing import Any

import jinja2

from evoxai.report._html._bidi import isolate
from evoxai.report._verdict import three_digits
from evoxai.rules._model import count_noun, percent


def render_template(template: str, names: Collection[str], **fields: Any) -> str:
    """Return a page as HTML. ``names`` are the user's own, of columns, categories and classes."""

    def embed(picture: Any) -> str:
        svg = isolate(picture.render("svg").decode(), names)
        return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()

    page = _environment().get_template(f"_html/templates/{template}")
    return isolate(page.render(embed=embed, **fields), names)


def names_in(rules: Any) -> list[str]:
    """Return the names of the columns that some rules use, their categories, and the classes."""
    names = list(map(str, rules.classes))
    for index in rules.used:
        column = rules.schema.columns[index]
        names.append(column.name)
        names.extend(map(str, column.categories or ()))
    return names


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evoxai.report", "."),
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
