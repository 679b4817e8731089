target_sources(octavo_parse PRIVATE
  aligned.cc cells.cc columns.cc continued.cc grid.cc header.cc phrases.cc rows.cc ruled.cc
  rulings.cc survey.cc tables.cc verdict.cc)
