"""The one genetic search for rules, over ramps and steps. Nothing here is public."""
