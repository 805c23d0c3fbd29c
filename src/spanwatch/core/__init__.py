"""What every layer shares: errors, input checks, results, progress and threads."""
