target_sources(octavo_parse PRIVATE tables.cc)
