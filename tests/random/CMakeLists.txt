foreach(seed 0 150)
  add_test(NAME random_programs_${seed}
    COMMAND Python3::Interpreter compare.py --engine ${PROJECT_BINARY_DIR}/natterjack --seed ${seed} --count 150
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()
if(NOT NJ_SANITIZE)
  add_test(NAME random_variants
    COMMAND Python3::Interpreter metamorphic.py --engine ${PROJECT_BINARY_DIR}/natterjack --seed 1000 --count 50
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endif()

add_executable(replay replay.c)
target_link_libraries(replay PRIVATE nj_static)
set_target_properties(replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_test(NAME random_transactions
  COMMAND Python3::Interpreter live.py --build ${PROJECT_BINARY_DIR} --seed 20 --count 20
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(random_transactions PROPERTIES PROCESSORS 2) # its runs have several threads and a time limit
add_test(NAME random_layers
  COMMAND Python3::Interpreter layers.py --engine ${PROJECT_BINARY_DIR}/natterjack --count 30
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
foreach(shape bests neighbours)
  add_test(NAME random_${shape}
    COMMAND Python3::Interpreter ${shape}.py ${PROJECT_BINARY_DIR}/natterjack
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()
add_test(NAME random_proofs
  COMMAND Python3::Interpreter proofs.py --engine ${PROJECT_BINARY_DIR}/natterjack --size tiny --count 60
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

nj_add_unit_test(soak_test soak_test.c)
