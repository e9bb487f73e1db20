nj_add_unit_test(reclaim_test reclaim_test.c)
nj_add_test_support(state_databases databases.c)
foreach(name churn crash saved)
  nj_add_unit_test(${name}_test ${name}_test.c $<TARGET_OBJECTS:state_databases>)
endforeach()
target_compile_definitions(saved_test PRIVATE SOURCE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
foreach(call pwrite rename ftruncate fsync fdatasync)
  target_link_options(crash_test PRIVATE -Wl,--wrap=${call})
endforeach()

foreach(shift 1 2)
  nj_add_functors(shift${shift} functor.c SHIFT=${shift})
endforeach()

add_test(NAME state/runs COMMAND Python3::Interpreter -B -m unittest test_runs
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(state/runs PROPERTIES ENVIRONMENT "NJ_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=../cli:../random")
