"""The backends that come with nifra."""
