"""Methods for records of categories, which have no distances."""
