nj_add_test_support(store_model model.c)
foreach(subject set run relation lasting transpose)
  nj_add_unit_test(store_${subject} ${subject}_test.c $<TARGET_OBJECTS:store_model>)
endforeach()
