target_sources(nj_objects PRIVATE admission.c aggregate.c bind.c compile.c compute.c engine.c evaluate.c exchange.c explain.c failure.c
                                  flow_graph.c join.c logic.c numbering.c overlap.c overlap_groups.c partition.c pipeline.c plans.c preference.c question.c seek.c sink.c stratum.c
                                  worklist.c)
target_sources(nj_objects PRIVATE added_logic.c)
target_sources(nj_objects PRIVATE summing.c window.c)
target_sources(nj_objects PRIVATE spread/copies.c spread/explain.c spread/groups.c spread/results.c spread/rounds.c
  spread/spread.c spread/jobs.c)
