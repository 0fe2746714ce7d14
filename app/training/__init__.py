"""A run over time: model, history, timeline, edit log, checkpoint and file formats."""
