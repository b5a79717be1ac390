"""Assembles the files of a release from static binaries. See docs/releasing.md."""
