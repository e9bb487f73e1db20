target_sources(nj_objects PRIVATE
  added_logic.c admission.c aggregate.c bind.c compile.c compute.c content_order.c engine.c evaluate.c explain.c
  failure.c flow_graph.c join.c joint_flush.c logic.c numbering.c overlap.c overlap_groups.c partition.c pipeline.c
  plans.c preference.c question.c seek.c sink.c stratum.c summing.c totals.c window.c worklist.c
  spread/copies.c spread/errands.c spread/explain.c spread/groups.c spread/jobs.c spread/results.c spread/rounds.c
  spread/running.c spread/spread.c)
