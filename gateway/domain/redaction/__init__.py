"""Replacing personal data in a state with placeholders. Its libraries load only for a workspace that redacts."""
