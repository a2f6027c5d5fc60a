"""Finds the hits that a later turn reversed, by what it said or by what it undid."""
