"""From recordings to feature rows: extraction, the cache and the scratch store."""
