"""A class for each kernel in `bench/programs`, with the same work as the peers would do it."""
