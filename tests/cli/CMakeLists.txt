foreach(bits 32 64)
  add_library(test_functors_${bits} MODULE functors.c)
  target_include_directories(test_functors_${bits} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(test_functors_${bits} PRIVATE WORD_BITS=${bits})
  set_target_properties(test_functors_${bits} PROPERTIES
    OUTPUT_NAME functors LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/words${bits})
endforeach()

foreach(script command editing functors launcher shell terminal)
  add_test(NAME cli/${script} COMMAND Python3::Interpreter -B -m unittest test_${script}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cli/${script} PROPERTIES ENVIRONMENT NJ_BUILD=${PROJECT_BINARY_DIR})
endforeach()

nj_add_unit_test(test_api test_api.c)
