"""The ConfigMaps, Secrets and claims that workloads name, and whether git still provides them."""
