target_sources(nj_objects PRIVATE accumulator.c builder.c bulk.c chunk.c gather.c leaf.c merge.c pile.c relation.c reorder.c
                                  rows.c run.c sample.c sort.c transpose.c)
