foreach(subject set run relation lasting transpose)
  nj_add_unit_test(store_${subject} ${subject}_test.c model.c)
endforeach()
