"""The parts of the long sections."""
