"""Programs and shapes that nothing is tuned on. They show whether the main set's speed carries."""
