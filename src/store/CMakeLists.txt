target_sources(nj_objects PRIVATE
  accumulator.c builder.c bulk.c chunk.c counter.c difference.c flat.c gather.c leaders.c leaf.c lookup.c merge.c
  pile.c ranks.c relation.c reorder.c rows.c run.c sample.c scars.c sort.c sums.c transpose.c union_size.c)
