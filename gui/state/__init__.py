"""What the user has asked for, as plain objects. Nothing here imports Qt."""
