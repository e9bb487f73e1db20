foreach(subject context key machine memory pool)
  nj_add_unit_test(base_${subject} ${subject}_test.c)
endforeach()
target_compile_definitions(base_machine PRIVATE SOURCE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
