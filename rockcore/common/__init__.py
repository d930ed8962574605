"""Small helpers that every layer uses: errors, names, frames, packing and writing."""
