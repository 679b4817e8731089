"""The steps of scripts/release that follow the build."""
