foreach(bits 32 64)
  nj_add_functors(words${bits} functors.c WORD_BITS=${bits})
endforeach()

foreach(script command copy editing functors launcher shell terminal)
  add_test(NAME cli/${script} COMMAND Python3::Interpreter -B -m unittest test_${script}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cli/${script} PROPERTIES ENVIRONMENT NJ_BUILD=${PROJECT_BINARY_DIR})
endforeach()

nj_add_unit_test(test_api test_api.c)
