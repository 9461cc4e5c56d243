"""SFrame tables: their form, their truth, and what links do to them."""
