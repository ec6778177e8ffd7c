"""Stages what tasks write, joins the pieces, and commits them."""
