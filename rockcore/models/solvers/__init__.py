"""The numerical methods that families are fitted with."""
