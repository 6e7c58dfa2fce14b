"""Figures, tables and pages, each drawn once for Dagster's UI, the quality report, the study and the desk."""
