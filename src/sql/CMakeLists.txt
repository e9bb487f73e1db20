target_sources(nj_objects PRIVATE bind.c choice.c condition.c csv.c csv_table.c demand.c direct.c finish.c from.c functions.c group.c
  keyed.c lower.c operators.c parse_expr.c parse_query.c parse_statement.c parser.c query.c rules.c series.c sets.c store.c subquery.c
  term.c virtual.c window.c with.c)
