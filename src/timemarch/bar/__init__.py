"""The box scheme and Euler schemes for the damped bar."""
