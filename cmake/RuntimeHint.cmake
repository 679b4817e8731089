# octavo_hint_runtime(BASE FOLDER) tells each program that links BASE, however indirectly, that
# Octavo's helpers and modules are in FOLDER. src/base/library.cc asks through a weak symbol, which
# would pull nothing from an archive, so the answer is linked as a bare object.
function(octavo_hint_runtime base folder)
  if(NOT TARGET octavo_runtime_hint)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/octavo_runtime_hint.cc)
    file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
extern "C" const char* octavo_runtime_hint();
const char* octavo_runtime_hint() { return R"path(@folder@)path"; }
]])
    add_library(octavo_runtime_hint OBJECT ${source})
    set_target_properties(octavo_runtime_hint
      PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  endif()
  set_property(TARGET ${base} APPEND PROPERTY INTERFACE_LINK_LIBRARIES
    $<BUILD_INTERFACE:octavo_runtime_hint> $<BUILD_INTERFACE:$<TARGET_OBJECTS:octavo_runtime_hint>>)
endfunction()
