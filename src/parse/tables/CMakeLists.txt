target_sources(octavo_parse PRIVATE
  aligned.cc cells.cc census.cc columns.cc continued.cc drawing_order.cc grid.cc header.cc
  lookalikes.cc phrases.cc row_splitter.cc rows.cc ruled.cc rulings.cc survey.cc tables.cc verdict.cc)
