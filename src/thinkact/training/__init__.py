"""Fine-tunes a small model on good runs. See docs/train.md."""
