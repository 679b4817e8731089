# A project of its own that uses Octavo's attention, and builds none of the other engines:
#   cmake -S examples/cpp -B build/example && cmake --build build/example && build/example/attend
cmake_minimum_required(VERSION 3.25)
project(Attend LANGUAGES CXX)

set(OCTAVO_ENGINES attention CACHE STRING "")
set(OCTAVO_CUDA OFF CACHE STRING "")
add_subdirectory(../.. octavo EXCLUDE_FROM_ALL)

add_executable(attend attend.cc)
target_link_libraries(attend PRIVATE octavo::attention)
