"""What every layer uses: errors, array types and safe writing."""
