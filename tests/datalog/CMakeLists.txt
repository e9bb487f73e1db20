nj_add_unit_test(datalog_test datalog_test.c)

if(NJ_WITH_FFI)
  nj_add_functors(datalog bounds.c)
  add_test(NAME datalog/lattices.test
    COMMAND Python3::Interpreter run_cases.py --engine ${PROJECT_BINARY_DIR}/natterjack datalog/lattices.test
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
  set_tests_properties(datalog/lattices.test PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR})
endif()
