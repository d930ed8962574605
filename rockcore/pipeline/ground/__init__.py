"""What a ground investigation asks for: profiles, equations, design values and next tests."""
