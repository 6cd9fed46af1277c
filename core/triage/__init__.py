"""Findings in, what deserves attention out: rules, groups, acceptances and their files."""
