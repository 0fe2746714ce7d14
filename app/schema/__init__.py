"""The spec's Pydantic models, the presets, and dotted paths into a spec."""
