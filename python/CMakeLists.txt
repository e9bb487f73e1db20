find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
Python_add_library(nj_python MODULE WITH_SOABI
  extension/call.c extension/callbacks.c extension/changes.c extension/database.c extension/handles.c extension/module.c
  extension/values.c)
set_target_properties(nj_python PROPERTIES OUTPUT_NAME _engine)
target_include_directories(nj_python PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_options(nj_python PRIVATE LINKER:--exclude-libs,ALL)

# A system's static libraries may not be fit for a shared object, so the module always links the shared ones.
add_dependencies(nj_python nj_static)
target_link_libraries(nj_python PRIVATE $<TARGET_FILE:nj_static> ${nj_dependency_names})

if(NOT SKBUILD)
  # So that the package can be used where it is built, with the folder python/ of the build on PYTHONPATH.
  set(package ${CMAKE_CURRENT_BINARY_DIR}/natterjack)
  set_target_properties(nj_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(MAKE_DIRECTORY ${package})
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/natterjack natterjack/*.py)
  foreach(module ${modules})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/natterjack/${module} ${package}/${module} SYMBOLIC)
  endforeach()
else()
  install(TARGETS nj_python DESTINATION natterjack COMPONENT wheel)
  install(TARGETS natterjack DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
endif()
