nj_add_test_support(cluster_sockets sockets.c)
nj_add_unit_test(cluster_faults faults_test.c $<TARGET_OBJECTS:cluster_sockets>)

add_executable(forked forked.c $<TARGET_OBJECTS:cluster_sockets>)
target_link_libraries(forked PRIVATE nj_command)
set_target_properties(forked PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

set(forked "$<TARGET_FILE:forked> {ranks}")
set(cases ${CMAKE_CURRENT_SOURCE_DIR}/../cases)

function(nj_add_cluster_cases name command)
  list(TRANSFORM ARGN PREPEND ${cases}/)
  add_test(NAME cluster/${name} COMMAND Python3::Interpreter ${cases}/../run_cases.py --cluster ${command} ${ARGN})
endfunction()

function(nj_add_cluster_programs name command seed count)
  add_test(NAME cluster/${name}
    COMMAND Python3::Interpreter compare.py --engine $<TARGET_FILE:natterjack> --cluster ${command} --seed ${seed}
            --count ${count}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/../random)
endfunction()

# A sanitized process is slow to start, and each run here starts up to four.
if(NJ_SANITIZE)
  nj_add_cluster_cases(cases ${forked} engine/choice.test engine/overlap.test shell/commands.test)
  nj_add_cluster_programs(random_programs ${forked} 1000 20)
  return()
endif()

file(GLOB folders RELATIVE ${cases} ${cases}/*)
list(REMOVE_ITEM folders sql) # SQL runs on one machine
nj_add_cluster_cases(cases ${forked} ${folders})
nj_add_cluster_programs(random_programs ${forked} 0 150)
add_test(NAME cluster/jobs
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/jobs.py $<TARGET_FILE:natterjack> ${forked})

if(TARGET natterjack-mpi)
  find_package(MPI REQUIRED COMPONENTS C)
  set(launched "${MPIEXEC_EXECUTABLE} -n {ranks} $<TARGET_FILE:natterjack-mpi>")
  nj_add_cluster_programs(mpi_random_programs ${launched} 500 4)
  add_test(NAME cluster/mpi_jobs
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/jobs.py $<TARGET_FILE:natterjack> ${launched})
  add_executable(mpi_pieces mpi_pieces.c)
  target_link_libraries(mpi_pieces PRIVATE nj_mpi_transport nj_command)
  set_target_properties(mpi_pieces PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME cluster/mpi_pieces COMMAND ${MPIEXEC_EXECUTABLE} -n 3 $<TARGET_FILE:mpi_pieces>)
  set_tests_properties(cluster/mpi_random_programs cluster/mpi_jobs cluster/mpi_pieces PROPERTIES ENVIRONMENT
    "OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1;OMPI_MCA_rmaps_base_oversubscribe=1;OMPI_MCA_pml=ob1")
endif()
