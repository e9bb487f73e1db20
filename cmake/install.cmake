# What `cmake --install` gives. The package files find the rest by their own place, so `--prefix` may choose any.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# What a program that links the static library must link too, by name.
get_target_property(nj_dependency_names nj_objects LINK_LIBRARIES)
list(FILTER nj_dependency_names EXCLUDE REGEX "^::@") # CMake's own marks
list(TRANSFORM nj_dependency_names REPLACE "^.*/lib([^/]+)\\.(so|a)$" "\\1")
list(TRANSFORM nj_dependency_names REPLACE "Threads::Threads" "pthread")
target_link_libraries(nj_static INTERFACE "$<INSTALL_INTERFACE:${nj_dependency_names}>")

set_target_properties(nj_static PROPERTIES EXPORT_NAME static)
set_target_properties(nj_shared PROPERTIES EXPORT_NAME natterjack
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
install(TARGETS nj_shared nj_static EXPORT natterjack INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/natterjack)
install(EXPORT natterjack NAMESPACE natterjack:: FILE natterjack-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(natterjack-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/natterjack-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN nj_dependency_names " -l" dependency_flags)
configure_file(cmake/natterjack.pc.in natterjack.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/natterjack.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(TARGETS natterjack)
if(TARGET natterjack-mpi)
  install(TARGETS natterjack-mpi)
endif()
install(FILES docs/natterjack.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES cli/completion/natterjack.bash RENAME natterjack DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES cli/completion/natterjack.zsh RENAME _natterjack DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES cli/completion/natterjack.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES LICENSE TYPE DOC)
