"""Plain text as lines, paragraphs or whole files. The other formats build on it."""
