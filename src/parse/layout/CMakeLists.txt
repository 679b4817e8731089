target_sources(octavo_parse PRIVATE layout.cc)
