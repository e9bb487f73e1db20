find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
Python_add_library(nj_python MODULE WITH_SOABI
  extension/call.c extension/callbacks.c extension/changes.c extension/database.c extension/handles.c extension/module.c
  extension/values.c)
set_target_properties(nj_python PROPERTIES OUTPUT_NAME _engine)
target_link_libraries(nj_python PRIVATE nj_static)
# Python has a zlib and an SQLite of its own, whose symbols must not meet those that are linked in here.
target_link_options(nj_python PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS nj_python DESTINATION natterjack COMPONENT wheel)
  install(TARGETS natterjack DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
endif()
