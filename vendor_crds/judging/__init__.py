"""Which CRD judges an object of a cluster, and how certain its answer is."""
