find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
find_package(cmocka REQUIRED)

# A cmocka program that sees the library's internals. Shared helpers are included as "support/...".
function(nj_add_unit_test name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE nj_objects ${CMOCKA_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

# Sources that several of those share, so that they are compiled and linted once.
function(nj_add_test_support name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE nj_objects)
endfunction()

# A library of functors that is built as FOLDER/libfunctors.so under the tests' build folder. Any more are macros.
function(nj_add_functors folder source)
  add_library(functors_${folder} MODULE ${source})
  target_include_directories(functors_${folder} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(functors_${folder} PRIVATE ${ARGN})
  set_target_properties(functors_${folder} PROPERTIES
    OUTPUT_NAME functors LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/${folder})
endfunction()

file(GLOB_RECURSE case_files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS cases/*.test)
foreach(case_file ${case_files})
  add_test(NAME ${case_file}
    COMMAND Python3::Interpreter run_cases.py --engine ${PROJECT_BINARY_DIR}/natterjack ${case_file}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
