"""Matches, ratings, grading, records and reports."""
