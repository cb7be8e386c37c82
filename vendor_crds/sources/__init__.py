"""What users declare: source comments and their options, locks, and the settings."""
