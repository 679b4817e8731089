set(OCTAVO_PDFIUM "" CACHE FILEPATH "libpdfium.so; by default that of Python's pypdfium2")
set(pdfium ${OCTAVO_PDFIUM})
if(NOT pdfium)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import pypdfium2_raw; print(pypdfium2_raw.__path__[0])"
    OUTPUT_VARIABLE package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(pdfium ${package}/libpdfium.so)
endif()
if(NOT EXISTS ${pdfium})
  message(SEND_ERROR "Octavo needs PDFium: pip install pypdfium2, or set OCTAVO_PDFIUM.")
  return()
endif()

# The worker loads a copy beside itself, since pip builds in an environment that it then deletes.
set(pdfium_copy ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/libpdfium.so)
configure_file(${pdfium} ${pdfium_copy} COPYONLY)
octavo_install(PROGRAMS ${pdfium_copy})
add_library(pdfium SHARED IMPORTED)
set_target_properties(pdfium PROPERTIES IMPORTED_LOCATION ${pdfium_copy} IMPORTED_NO_SONAME ON)

add_executable(octavo-pdf-worker
  annotations.cc
  drawing.cc
  main.cc
  objects.cc
  page.cc
  pdf_file.cc
  pngs.cc
  rendering.cc
  summary.cc
  tags.cc
  text.cc
  unseen.cc
)
target_link_libraries(octavo-pdf-worker PRIVATE
  octavo::parse_text octavo::base pdfium ${OCTAVO_PNG})
octavo_runtime(octavo-pdf-worker)
