"""Methods that find where points lie thickest, on the neighbour index."""
