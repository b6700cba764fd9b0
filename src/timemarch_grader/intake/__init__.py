"""Reads masters, rosters and submissions, and decides whose each file is."""
