"""What a run shows of itself, and how runs are compared."""
