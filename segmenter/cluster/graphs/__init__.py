"""Methods that cut a graph whose nodes are the points."""
