"""Modal surveys: fingerprints, fusion, the beam model and the locator."""
