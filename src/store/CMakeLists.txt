target_sources(nj_objects PRIVATE accumulator.c builder.c bulk.c chunk.c counter.c difference.c flat.c gather.c leaf.c leaders.c lookup.c merge.c pile.c
                                  ranks.c relation.c reorder.c rows.c run.c sample.c scars.c sort.c transpose.c union_size.c)
target_sources(nj_objects PRIVATE sums.c)
