octavo_library(attention
  validate.cc
)
target_link_libraries(octavo_attention PRIVATE octavo::base)

if(OCTAVO_HAS_CUDA)
  add_subdirectory(cuda)
endif()

octavo_tests(attention octavo::attention)
