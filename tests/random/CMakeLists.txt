foreach(seed 0 150)
  add_test(NAME random_programs_${seed}
    COMMAND Python3::Interpreter compare.py --engine ${PROJECT_BINARY_DIR}/natterjack --seed ${seed} --count 150
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()
