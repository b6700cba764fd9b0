"""Runs a submission and its tests in separate, confined processes."""
