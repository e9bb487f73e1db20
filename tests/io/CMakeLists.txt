nj_add_unit_test(numeral_test numeral_test.c)
nj_add_unit_test(values_test values_test.c)
nj_add_unit_test(files_test files_test.c)

# A measurement, not a test.
add_executable(throughput throughput.c)
target_link_libraries(throughput PRIVATE nj_objects)
