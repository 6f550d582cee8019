"""Training, conversion and tuning. Only this package imports torch."""
