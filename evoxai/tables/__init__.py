"""Tables to arrays, and files to tables. Nothing here knows a model, and nothing is public."""
