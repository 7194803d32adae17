"""Images as weighted points, and the way back to pixels."""
