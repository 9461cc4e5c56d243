"""`run`: cases times toolchains."""
