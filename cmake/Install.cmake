# What `cmake --install` leaves: the command, the static libraries, their headers, and the files by
# which find_package(Octavo) finds them. The wheel takes the component "python" alone.

include(CMakePackageConfigHelpers)

get_property(libraries GLOBAL PROPERTY OCTAVO_LIBRARIES)
install(TARGETS ${libraries} EXPORT Octavo ARCHIVE DESTINATION lib)
install(DIRECTORY include/octavo DESTINATION include)

# The system's libraries that a user's program must link too, and the package of each.
foreach(library IN LISTS libraries)
  get_target_property(linked ${library} LINK_LIBRARIES)
  foreach(file IN LISTS linked)
    get_property(package GLOBAL PROPERTY "OCTAVO_PACKAGE_OF_${file}")
    if(package AND NOT file IN_LIST system_files)
      list(APPEND system_files ${file})
      list(APPEND system_packages ${package})
    endif()
  endforeach()
endforeach()

set(destination lib/cmake/Octavo)
set(generated ${PROJECT_BINARY_DIR}/generated/package)
configure_package_config_file(cmake/OctavoConfig.cmake.in ${generated}/OctavoConfig.cmake
  INSTALL_DESTINATION ${destination})
write_basic_package_version_file(${generated}/OctavoConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
install(EXPORT Octavo NAMESPACE octavo:: FILE OctavoTargets.cmake DESTINATION ${destination})
install(DIRECTORY ${generated}/ DESTINATION ${destination})
install(FILES cmake/RuntimeHint.cmake DESTINATION ${destination})

if(TARGET octavo)
  # A link, because the program finds its helpers beside its real self.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/bin)
  file(CREATE_LINK ../lib/octavo/octavo ${PROJECT_BINARY_DIR}/generated/bin/octavo SYMBOLIC)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/generated/bin DESTINATION .)
endif()
