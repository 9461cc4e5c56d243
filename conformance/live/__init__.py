"""Ground truth from running things."""
