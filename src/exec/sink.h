/* The sink that adds a join's rows to a pile. */
#ifndef NJ_EXEC_SINK_H
#define NJ_EXEC_SINK_H

#include "exec/pipeline.h"

/* Runs the pipeline, and adds to `pile` the rows that `known`, if it is not NULL, lacks. They may repeat its own. */
NJ_MUST_USE nj_status nj_run_into_pile(nj_ctx *cx, nj_pipeline *pipeline, nj_runner *runners, bool is_long,
                                       nj_index *known, nj_view *view, nj_pile *pile);

#endif
