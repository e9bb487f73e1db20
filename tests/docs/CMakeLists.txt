add_test(NAME docs/examples COMMAND Python3::Interpreter -B -m unittest test_examples
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(docs/examples PROPERTIES ENVIRONMENT "NJ_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=../cli")
