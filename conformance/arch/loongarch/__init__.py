"""LoongArch, for its USDT probes."""
