# A program without sanitizers cannot link a library that has them.
if(NOT NJ_SANITIZE)
  add_test(NAME install COMMAND Python3::Interpreter -B -m unittest test_install WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(install PROPERTIES ENVIRONMENT NJ_BUILD=${PROJECT_BINARY_DIR})
endif()
