"""`diff --fix`: moving the user's own manifests to an API version that is served."""
