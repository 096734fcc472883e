"""SchNet, for the energies of molecules (thesis section 6.5)."""
