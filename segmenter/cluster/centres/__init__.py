"""Methods that stand for each cluster by one point: a mean, a medoid or an exemplar."""
