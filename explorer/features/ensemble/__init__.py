"""Ensembles, told member by member."""
