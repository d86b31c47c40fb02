"""Matches, statistics, tournaments, records and reports."""
