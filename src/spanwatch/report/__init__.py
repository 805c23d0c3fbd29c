"""Figures and pages out."""
