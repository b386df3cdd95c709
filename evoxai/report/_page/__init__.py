"""The report: one HTML page that needs no other file and no network."""

from evoxai.report._page._picture import Picture
from evoxai.report._page._render import render_page, render_report

__all__ = ["Picture", "render_page", "render_report"]
