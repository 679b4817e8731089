octavo_need(ICU_UC unicode/ubrk.h libicu-dev icuuc)
octavo_need(HWY hwy/highway.h libhwy-dev hwy)
octavo_need(FMT fmt/core.h libfmt-dev fmt)
octavo_need(XXHASH xxhash.h libxxhash-dev xxhash)
octavo_need(JSON nlohmann/json.hpp nlohmann-json3-dev)

octavo_library(ingest
  absence.cc
  catalog.cc
  chunker.cc
  cluster.cc
  cosine.cc
  fingerprint.cc
  index.cc
  ingest.cc
  inputs.cc
  kept_files.cc
  moves.cc
  narration.cc
  npy.cc
  parsed.cc
  parts.cc
  passages.cc
  pipeline.cc
  plan.cc
  prepare.cc
  records.cc
  repack.cc
  run.cc
  search.cc
  settings.cc
  snapshot.cc
  sources.cc
  writer.cc
)
target_link_libraries(octavo_ingest
  PUBLIC octavo::attention octavo::encoder octavo::parse
  PRIVATE octavo::base octavo::queue ${ICU_UC} ${HWY} ${FMT} ${XXHASH})
set_source_files_properties(cosine.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

octavo_extension(ingest)
octavo_tests(ingest octavo::ingest)
