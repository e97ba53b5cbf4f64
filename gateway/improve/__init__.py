"""Rewording a schema from its mistakes, and testing the new wording on cases that were held out."""
