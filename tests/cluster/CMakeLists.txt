add_executable(forked forked.c)
target_link_libraries(forked PRIVATE nj_command)
set_target_properties(forked PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
