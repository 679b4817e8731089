octavo_need(OCTAVO_JSON nlohmann/json.hpp nlohmann-json3-dev)
octavo_need(OCTAVO_ICU unicode/uchar.h libicu-dev icuuc)
octavo_need(OCTAVO_PNG png.h libpng-dev png)
octavo_need(OCTAVO_YAML yaml-cpp/yaml.h libyaml-cpp-dev yaml-cpp)
octavo_need(OCTAVO_ZLIB zlib.h zlib1g-dev z)

octavo_library(parse
  inspection.cc
  options.cc
  page_selection.cc
  parse.cc
  pool.cc
  reading.cc
  render/html.cc
  render/images.cc
  render/json.cc
  render/markdown.cc
  render/markup.cc
  turns.cc
)
target_link_libraries(octavo_parse PRIVATE octavo::models octavo::base ${OCTAVO_YAML})

octavo_library(raster basics/raster.cc)

# The worker's stages that need no PDFium, apart so that tests can call them.
octavo_library(parse_text
  basics/unicode.cc
  ocr/ink.cc
  ocr/language.cc
  ocr/merge.cc
  ocr/ocr.cc
  ocr/plan.cc
  ocr/tesseract.cc
  repair/decode.cc
  repair/direction.cc
  repair/fonts.cc
  repair/hidden.cc
  repair/mirrors.cc
  repair/salvage.cc
  repair/symbols.cc
)
target_link_libraries(octavo_parse_text PUBLIC octavo::raster ${OCTAVO_ICU}
  PRIVATE octavo::base ${OCTAVO_ZLIB})

add_subdirectory(worker)
add_dependencies(octavo_parse octavo-pdf-worker)
add_subdirectory(layout)
add_subdirectory(tables)
add_subdirectory(vision)

if(OCTAVO_TESTS OR OCTAVO_BENCHMARKS)
  add_executable(read_lines EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/training/layout/read_lines.cc)
  target_include_directories(read_lines PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(read_lines PRIVATE octavo::parse octavo::base)
endif()

octavo_extension(parse)
octavo_tests(parse octavo::parse octavo::parse_text)
