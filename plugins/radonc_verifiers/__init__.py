"""Verifiers: each puts its own price on the guideline's verdict."""
