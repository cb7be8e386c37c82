"""From a reference to a source or a chart, through the cache, to its files."""
