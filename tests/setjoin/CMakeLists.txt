nj_add_unit_test(setjoin_join_test join_test.c parties.c)
nj_add_unit_test(setjoin_matrix_test matrix_test.c)

add_test(NAME setjoin/commands COMMAND Python3::Interpreter -B -m unittest test_commands test_queries
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(setjoin/commands PROPERTIES
  ENVIRONMENT "NJ_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli")
