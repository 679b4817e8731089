octavo_library(attention
  append.cc
  attention.cc
  bounds.cc
  gpu.cc
  host.cc
  reference.cc
  validate.cc
)
target_link_libraries(octavo_attention PRIVATE octavo::base)

# A machine that only attends on its GPU can do without Highway.
find_path(OCTAVO_HIGHWAY_INCLUDE hwy/highway.h)
find_library(OCTAVO_HIGHWAY hwy)
if(OCTAVO_HIGHWAY_INCLUDE AND OCTAVO_HIGHWAY)
  set(kernels cpu/backward.cc cpu/decode.cc cpu/forward.cc)
  target_sources(octavo_attention
    PRIVATE ${kernels} cpu/instruction_sets.cc cpu/relay.cc cpu/splits.cc cpu/work.cc)
  set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_definitions(octavo_attention PRIVATE OCTAVO_HAS_HIGHWAY)
  target_include_directories(octavo_attention SYSTEM PRIVATE ${OCTAVO_HIGHWAY_INCLUDE})
  target_link_libraries(octavo_attention PRIVATE ${OCTAVO_HIGHWAY})
else()
  message(WARNING "Attention gets no CPU kernel without Highway: apt-get install libhwy-dev")
endif()

if(OCTAVO_HAS_CUDA)
  add_subdirectory(cuda)
endif()

octavo_extension(attention)
octavo_tests(attention octavo::attention)

if(OCTAVO_TESTS AND OCTAVO_HIGHWAY)
  add_executable(attention_example ${PROJECT_SOURCE_DIR}/examples/cpp/attend.cc)
  target_link_libraries(attention_example PRIVATE octavo::attention)
  add_test(NAME attention.Example COMMAND attention_example)
  set_tests_properties(attention.Example PROPERTIES PASS_REGULAR_EXPRESSION "^cpu: 1 1.5 2 4 4.5\n$")
endif()
