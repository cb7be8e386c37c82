"""Sources in a kustomization, their locks, and the steps that bring the two in line."""
