"""The ids of running processes and of the kernel."""
