add_library(stateful MODULE stateful.c)
target_include_directories(stateful PRIVATE ${PROJECT_SOURCE_DIR}/include)

add_executable(example_live live.c)
target_link_libraries(example_live PRIVATE nj_static)
