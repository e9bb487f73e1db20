target_sources(nj_objects PRIVATE
  algebra.c cost_rules.c estimate.c experience.c extensions.c join_cost.c join_graph.c join_order.c layout.c logic.c
  node_map.c pattern.c planner.c print.c program.c projection.c rewrite.c verify.c worklist.c
  distribution/anchor.c distribution/exchanges.c distribution/holding.c distribution/homes.c distribution/hubs.c
  rules/assertions.c rules/bests.c rules/binding.c rules/bounds.c rules/canonical.c rules/constants.c rules/demand.c
  rules/disjunction.c rules/eqrel.c rules/equalities.c rules/flatten.c rules/formula.c rules/graph.c rules/hidden.c
  rules/inline.c rules/kept_calls.c rules/kept_subqueries.c rules/linear.c rules/negation.c rules/neighbours.c
  rules/overlap.c rules/stars.c rules/strata.c rules/subqueries.c rules/subsumption.c rules/sums.c rules/unneeded.c
  rules/upkeep.c)
