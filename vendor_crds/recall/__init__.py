"""Builds that an earlier run, revision or cluster has done, for as long as their reads hold."""
