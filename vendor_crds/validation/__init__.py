"""Judging an object, or a CRD itself, as the API server does under server-side apply."""
