"""The user's own PyTorch module as a live benchmark."""
