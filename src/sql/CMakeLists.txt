target_sources(nj_objects PRIVATE
  direct.c
  csv/block.c csv/format.c csv/read.c csv/table.c csv/write.c
  lower/bind.c lower/choice.c lower/condition.c lower/demand.c lower/finish.c lower/from.c lower/functions.c
  lower/group.c lower/keyed.c lower/lower.c lower/operators.c lower/query.c lower/rules.c lower/series.c lower/sets.c
  lower/store.c lower/subquery.c lower/term.c lower/virtual.c lower/window.c lower/with.c
  parse/expr.c parse/parser.c parse/query.c parse/statement.c)
