"""Operators: they poll, call piavatar_addon, and report."""
