"""Methods that merge or split clusters of points, and so build a tree."""
