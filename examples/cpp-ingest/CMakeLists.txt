# A project of its own that uses an installed Octavo. docs/install.md has the commands.
cmake_minimum_required(VERSION 3.25)
project(Ask LANGUAGES CXX)

find_package(Octavo 0.1 REQUIRED COMPONENTS ingest)

add_executable(ask ask.cc)
target_link_libraries(ask PRIVATE octavo::ingest)
