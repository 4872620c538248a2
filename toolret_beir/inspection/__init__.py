"""Findings, samples, overlap and the HTML page."""
