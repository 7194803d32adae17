"""Scripts that refit the tables and weights which ship with the package."""
