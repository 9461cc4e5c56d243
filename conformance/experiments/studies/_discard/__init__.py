"""The parts of the study of SHF_OS_NONCONFORMING_DISCARD."""
