add_test(NAME scaling/joins COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_joins.py ${PROJECT_BINARY_DIR}/natterjack)
set_tests_properties(scaling/joins PROPERTIES LABELS large)
