nj_add_unit_test(rewrite_test rewrite_test.c)
nj_add_unit_test(planner_test planner_test.c)
target_compile_definitions(planner_test PRIVATE CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases")
