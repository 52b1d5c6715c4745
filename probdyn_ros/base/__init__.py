"""What every layer uses: errors, limits on input, array types, and finding, reading and writing files."""
