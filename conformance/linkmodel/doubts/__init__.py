"""What the model cannot know of a link, and just which sections and names that touches."""
