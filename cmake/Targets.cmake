# The kinds of target that an engine's CMakeLists.txt declares.

# octavo_unity(TARGET) lets its files share the work of reading headers. Highway's files include
# themselves, so they must set SKIP_UNITY_BUILD_INCLUSION.
function(octavo_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${OCTAVO_UNITY} UNITY_BUILD_BATCH_SIZE 20)
endfunction()

# octavo_library(NAME SOURCE...) makes the static library octavo_NAME, alias octavo::NAME.
function(octavo_library name)
  add_library(octavo_${name} STATIC ${ARGN})
  add_library(octavo::${name} ALIAS octavo_${name})
  target_include_directories(octavo_${name}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
    PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_features(octavo_${name} PUBLIC cxx_std_20)
  set_target_properties(octavo_${name} PROPERTIES EXPORT_NAME ${name})
  set_property(GLOBAL APPEND PROPERTY OCTAVO_LIBRARIES octavo_${name})
  octavo_unity(octavo_${name})
endfunction()

# octavo_install(KIND ITEM) puts a file among Octavo's programs, in a prefix and in the wheel.
function(octavo_install kind item)
  install(${kind} ${item} DESTINATION lib/octavo)
  install(${kind} ${item} DESTINATION octavo/_native COMPONENT python EXCLUDE_FROM_ALL)
endfunction()

# octavo_runtime(TARGET) installs a program or module where the others will find it.
function(octavo_runtime target)
  target_include_directories(${target}
    PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  octavo_install(TARGETS ${target})
endfunction()

# octavo_extension(NAME) builds octavo._native.NAME from python/bindings/NAME.cc.
function(octavo_extension name)
  if(NOT OCTAVO_PYTHON)
    return()
  endif()
  set(target octavo_${name}_python)
  nanobind_add_module(${target} NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN octavo
    ${PROJECT_SOURCE_DIR}/python/bindings/${name}.cc)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE octavo::${name} octavo::base)
  target_include_directories(${target}
    PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  install(TARGETS ${target} DESTINATION octavo/_native COMPONENT python EXCLUDE_FROM_ALL)
endfunction()

# octavo_tests(NAME LIBRARY...) builds NAME_tests from every .cc file under tests/NAME.
function(octavo_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX "_fuzzer\\.cc$")
  if(NOT OCTAVO_TESTS OR NOT sources)
    return()
  endif()
  add_executable(${name}_tests ${sources})
  target_include_directories(${name}_tests
    PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${name}_tests PRIVATE OCTAVO_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(${name}_tests PRIVATE -O0)  # A third of the compile time of -O2.
  target_link_libraries(${name}_tests PRIVATE ${ARGN} octavo::base GTest::gmock GTest::gtest_main)
  octavo_unity(${name}_tests)
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST)
endfunction()

# octavo_embed(TARGET NAME FILE) gives "embedded/NAME.h", with FILE's text as octavo::embedded::NAME.
function(octavo_embed target name file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/${name}.h @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace octavo::embedded {
inline constexpr std::string_view @name@ = R"embedded(@text@)embedded";
}
]])
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()

# octavo_need(VARIABLE HEADER PACKAGE [LIBRARY]) finds a system library, or notes its package.
function(octavo_need variable header package)
  find_path(${variable}_INCLUDE ${header})
  if(ARGN)
    find_library(${variable} ${ARGN})
    set_property(GLOBAL PROPERTY "OCTAVO_PACKAGE_OF_${${variable}}" ${package})
  endif()
  if(NOT ${variable}_INCLUDE OR (ARGN AND NOT ${variable}))
    set_property(GLOBAL APPEND PROPERTY OCTAVO_MISSING_HEADERS ${header})
    set_property(GLOBAL APPEND PROPERTY OCTAVO_MISSING_PACKAGES ${package})
  endif()
endfunction()

# octavo_report_needs() stops the configuration with all that was not found.
function(octavo_report_needs)
  foreach(kind HEADERS PACKAGES)
    get_property(${kind} GLOBAL PROPERTY OCTAVO_MISSING_${kind})
    list(REMOVE_DUPLICATES ${kind})
  endforeach()
  if(PACKAGES)
    list(JOIN HEADERS ", " headers)
    list(JOIN PACKAGES " " packages)
    message(FATAL_ERROR
      "Octavo needs the libraries of ${headers}. On Debian or Ubuntu:\n  apt-get install ${packages}")
  endif()
endfunction()
