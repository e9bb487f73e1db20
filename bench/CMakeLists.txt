add_executable(live_bench live.c live_workloads.c)
target_link_libraries(live_bench PRIVATE nj_static)
add_executable(churn_bench churn.c)
target_link_libraries(churn_bench PRIVATE nj_static)
