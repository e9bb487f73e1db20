add_library(stateful MODULE stateful.c)
target_include_directories(stateful PRIVATE ${PROJECT_SOURCE_DIR}/include)

foreach(example live columns)
  add_executable(example_${example} ${example}.c)
  target_link_libraries(example_${example} PRIVATE nj_static)
endforeach()

foreach(name functions logic_relation rewrite_rules coloured_tree)
  add_executable(example_${name} ${name}.c)
  target_link_libraries(example_${name} PRIVATE nj_static)
endforeach()
