"""LoongArch. Linkers shrink its code, as they do RISC-V's."""
