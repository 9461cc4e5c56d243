"""What must stay, what must go, and what may go or fold."""
