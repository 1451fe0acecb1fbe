"""From the files that a user names to their audits: preparing each model, running its checks, ranking."""
