"""Looks up the quotations of a plan's Method in the sources that they cite."""
