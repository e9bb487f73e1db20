nj_add_unit_test(faults_test faults_test.c)
nj_add_unit_test(live_faults_test live_faults_test.c)

add_test(NAME faults/system COMMAND Python3::Interpreter -B -m unittest test_system
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(faults/system PROPERTIES ENVIRONMENT "NJ_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=../cli")
