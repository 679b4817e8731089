"""The compiled extensions, with the programs and modules that they find beside themselves."""
