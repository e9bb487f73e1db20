# Sanitizers would make these take minutes, and they look only at time.
if(NOT NJ_SANITIZE)
  foreach(subject joins updates)
    add_test(NAME scaling/${subject} COMMAND Python3::Interpreter test_${subject}.py ${PROJECT_BINARY_DIR}/natterjack
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  endforeach()
  add_test(NAME scaling/limits COMMAND Python3::Interpreter -B -m unittest test_limits
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(scaling/limits PROPERTIES ENVIRONMENT "NJ_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=../cli")
endif()
