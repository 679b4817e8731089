# Compilers, flags and the tools that the options ask for.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Programs, helpers and modules share one folder, because each finds the others beside itself.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Else CMake pads the search path with empty entries, which load libraries from the current folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_INSTALL_RPATH $ORIGIN)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
add_link_options($<HOST_LINK:LINKER:--as-needed>)
if(OCTAVO_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${OCTAVO_SANITIZE};-fno-sanitize-recover=all;-g1>")
  add_link_options(-fsanitize=${OCTAVO_SANITIZE})
endif()

find_program(OCTAVO_CCACHE ccache)
if(OCTAVO_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${OCTAVO_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${OCTAVO_CCACHE})
endif()

set(OCTAVO_HAS_CUDA OFF)
if("attention" IN_LIST engines AND NOT OCTAVO_CUDA STREQUAL "OFF")
  find_program(OCTAVO_NVCC nvcc HINTS ENV CUDA_HOME PATH_SUFFIXES bin PATHS /usr/local/cuda)
  if(OCTAVO_NVCC)
    set(CMAKE_CUDA_COMPILER ${OCTAVO_NVCC})
    set(CMAKE_CUDA_ARCHITECTURES OFF)  # Each module names its own.
    set(CMAKE_CUDA_STANDARD 20)
    set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
    set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
    enable_language(CUDA)
    set(OCTAVO_HAS_CUDA ON)
  elseif(NOT OCTAVO_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "OCTAVO_CUDA is on, but there is no nvcc. Put it on PATH or set CUDA_HOME.")
  endif()
  message(STATUS "Octavo CUDA modules: ${OCTAVO_HAS_CUDA}")
endif()

find_package(Threads REQUIRED)

if(OCTAVO_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
endif()

if(OCTAVO_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  find_package(nanobind CONFIG REQUIRED)

  # PYTHONPATH=BUILD/python imports the checkout's sources with this build's extensions.
  set(package ${PROJECT_BINARY_DIR}/python/octavo)
  file(MAKE_DIRECTORY ${package})
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/octavo python/octavo/*)
  list(REMOVE_ITEM entries _native __pycache__)
  foreach(entry IN LISTS entries)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/octavo/${entry} ${package}/${entry} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ../../bin ${package}/_native SYMBOLIC)
  file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/octavo/_native/__init__.py
    ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/__init__.py SYMBOLIC)
endif()
