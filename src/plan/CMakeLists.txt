target_sources(nj_objects PRIVATE algebra.c extensions.c logic.c node_map.c pattern.c print.c program.c rewrite.c)
target_sources(nj_objects PRIVATE
  planner.c verify.c
  rules/binding.c rules/formula.c rules/graph.c rules/hidden.c
  rules/bounds.c rules/canonical.c rules/constants.c rules/demand.c rules/disjunction.c rules/eqrel.c rules/equalities.c
  rules/flatten.c rules/inline.c rules/linear.c rules/live.c rules/negation.c rules/strata.c rules/subqueries.c
  rules/subsumption.c rules/unneeded.c rules/upkeep.c)
target_sources(nj_objects PRIVATE cost_rules.c estimate.c experience.c join_graph.c join_order.c layout.c worklist.c)
target_sources(nj_objects PRIVATE projection.c rules/overlap.c)
target_sources(nj_objects PRIVATE distribution/anchor.c distribution/exchanges.c distribution/holding.c distribution/homes.c
  distribution/hubs.c)
