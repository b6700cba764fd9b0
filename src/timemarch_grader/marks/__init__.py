"""Turns outcomes into marks, adds the lecturer's, and stores them."""
