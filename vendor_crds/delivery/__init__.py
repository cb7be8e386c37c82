"""Getting CRDs into a cluster without Flux: applied directly, or as a Helm chart."""
