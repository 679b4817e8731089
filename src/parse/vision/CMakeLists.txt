octavo_library(vision
  configuration.cc
  image.cc
  models.cc
  network.cc
  region_detector.cc
  runtime.cc
  text_boxes.cc
  text_reader.cc
  typesetting.cc
)
target_link_libraries(octavo_vision PRIVATE
  octavo::raster octavo::models octavo::base ${OCTAVO_ICU} ${OCTAVO_YAML})
target_link_libraries(octavo_parse PRIVATE octavo::vision)
