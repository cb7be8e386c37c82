"""Who applies each CRD, who else installs it, and the settings that endanger it."""
