"""Tables to arrays. Nothing here knows a model, and nothing is public."""
