"""The tabs: views wired to the document and the engine."""
