"""Replicates history through an object store: among one user's machines, and to a team."""
