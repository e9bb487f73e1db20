# Sanitizers would make this take minutes, and it looks only at the choice of plan.
if(NOT NJ_SANITIZE)
  add_test(NAME scaling/joins COMMAND Python3::Interpreter test_joins.py ${PROJECT_BINARY_DIR}/natterjack
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endif()
