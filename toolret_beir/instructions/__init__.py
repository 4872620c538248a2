"""Having a language model write instructions and queries."""
