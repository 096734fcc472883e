"""Our own studies, which neither the thesis nor the poster has."""
