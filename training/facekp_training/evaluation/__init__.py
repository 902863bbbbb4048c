"""Measuring a model as it is served: through the pipeline, on whole pictures."""
