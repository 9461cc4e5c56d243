"""How two ELF files differ in meaning, whatever their layout. docs/compare.md is the reference."""
