"""Coverage-guided fuzzing of the parsers. `make fuzz` runs each module here under AddressSanitizer."""
