"""Plumbing that every layer uses and that knows neither tables nor models."""
