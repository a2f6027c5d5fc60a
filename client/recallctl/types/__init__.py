"""What the daemon answers. Attributes are snake_case here and camelCase in JSON."""
