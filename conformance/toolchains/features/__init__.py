"""Feature probes, one file for each area. A case names those that it `needs`."""
