"""Formats that only hold pairs: tables, JSON lines, translation memories and termbases."""
