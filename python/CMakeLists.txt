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

if(SKBUILD)
  install(TARGETS nj_python DESTINATION natterjack COMPONENT wheel)
  install(TARGETS natterjack DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
endif()
