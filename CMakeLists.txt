cmake_minimum_required(VERSION 3.25)
project(Octavo VERSION 0.1.0 LANGUAGES CXX)

set(OCTAVO_ENGINES "attention;encoder;parse;queue;ingest" CACHE STRING
    "The engines to build; what they stand on is added. ingest brings the octavo command.")
set(OCTAVO_CUDA AUTO CACHE STRING "Build the CUDA modules: ON, OFF, or AUTO for wherever nvcc is")
set(OCTAVO_SANITIZE "" CACHE STRING "Sanitizers for host code, such as address,undefined")
option(OCTAVO_PYTHON "Build the Python extensions" OFF)
option(OCTAVO_UNITY "Compile many files at once: a faster first build, and slower later ones" OFF)
option(OCTAVO_TESTS "Build the C++ tests" OFF)
option(OCTAVO_BENCHMARKS "Build the C++ benchmarks" OFF)

set(engines ${OCTAVO_ENGINES})
if("ingest" IN_LIST engines)
  list(APPEND engines encoder parse queue app)
endif()
if("encoder" IN_LIST engines)
  list(APPEND engines attention)
endif()

include(cmake/Toolchain.cmake)
include(cmake/Targets.cmake)

add_subdirectory(src/base)
foreach(engine attention encoder parse queue ingest app)
  if(engine IN_LIST engines)
    add_subdirectory(src/${engine})
  endif()
endforeach()
