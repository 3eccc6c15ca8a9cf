"""Models that loop, branch and recurse on their data."""
