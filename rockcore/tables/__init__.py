"""Tables as they are read: records from the store, merged into rows and joined."""
