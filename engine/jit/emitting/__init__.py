"""What the front end writes code with: instructions, types, symbols and control flow. It knows no syntax."""
