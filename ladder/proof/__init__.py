"""`nifra prove`: what a change touched, and the gates for just that."""
