octavo_need(HIGHWAY hwy/highway.h libhwy-dev hwy)
octavo_need(ICU_COMMON unicode/uchar.h libicu-dev icuuc)
octavo_need(JSON nlohmann/json.hpp nlohmann-json3-dev)
octavo_need(XXHASH xxhash.h libxxhash-dev xxhash)

octavo_library(encoder
  bert.cc
  byte_pairs.cc
  cpu/backend.cc
  cpu/biased_attention.cc
  cpu/kernels.cc
  description.cc
  encoder.cc
  gpu.cc
  normalizer.cc
  safetensors.cc
  script.cc
  tokenizer.cc
  tokenizer_file.cc
  unigram.cc
  word_pieces.cc
)
target_include_directories(octavo_encoder SYSTEM
  PRIVATE ${HIGHWAY_INCLUDE} ${ICU_COMMON_INCLUDE} ${JSON_INCLUDE} ${XXHASH_INCLUDE})
target_link_libraries(octavo_encoder
  PUBLIC octavo::models
  PRIVATE octavo::attention octavo::base ${HIGHWAY} ${ICU_COMMON} ${XXHASH})
set_source_files_properties(cpu/biased_attention.cc cpu/kernels.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Its loops over rows have lengths that -O2 will not vectorise.
set_source_files_properties(cpu/backend.cc PROPERTIES COMPILE_OPTIONS -ftree-vectorize)

if(OCTAVO_HAS_CUDA)
  add_subdirectory(cuda)
endif()

octavo_extension(encoder)
octavo_tests(encoder octavo::encoder octavo::attention)

if(OCTAVO_BENCHMARKS)
  add_executable(cpu_peak ${PROJECT_SOURCE_DIR}/benchmarks/cpu_peak.cc)
  target_include_directories(cpu_peak PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(cpu_peak SYSTEM PRIVATE ${HIGHWAY_INCLUDE})
  target_link_libraries(cpu_peak PRIVATE octavo::attention octavo::base)
endif()
