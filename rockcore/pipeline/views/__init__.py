"""What a store holds, as listings, tables and pages."""
