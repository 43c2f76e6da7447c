"""The comparison with compute-sanitizer's racecheck."""
