target_sources(nj_objects PRIVATE
  aggregates.c alignment.c components.c dependencies.c facts.c flow.c forest.c functors.c ground.c hints.c implied.c
  kinds.c lattices.c layers.c load.c logic.c lower.c module.c names.c parse_datatoad.c parse_rule.c parse_souffle.c
  parser.c preprocess.c query.c reader.c relations.c resolve.c rewritten.c rule.c source.c statement.c
  subtypes.c syntax.c types.c well_formed.c)
