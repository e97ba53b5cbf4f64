"""Measuring models on labelled cases, and choosing thresholds from the evidence."""
