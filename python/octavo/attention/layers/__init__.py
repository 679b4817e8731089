"""What flash-attn keeps under the same name."""
