"""The parts of the study of SFrame layouts."""
