"""Adapting recognition to impaired speech: clips, augmentation, training, and word errors."""
