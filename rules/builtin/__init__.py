"""The rules that ship with nifra, one file each."""
