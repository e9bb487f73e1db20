/* A module may be loaded as a layer over others, so that a few more rules cost no more than they do alone. A layer
 * has the lowest one's types, and borrows the relations below that its rules read, as imported ones.
 *
 * It must mean what the same texts would in one module with those below, and leave the meaning of those as it is. Its
 * load fails with NJ_INVALID where that is in doubt, and the caller then tries with fewer layers below. So the lowest
 * declares all types, functors, components, views, directives and pragmas, and only its errors are shown. */
#ifndef NJ_DATALOG_LAYERS_H
#define NJ_DATALOG_LAYERS_H

#include "datalog/module.h"

const nj_loader *nj_lowest_layer(const nj_loader *top);

/* NULL, or the type or branch that the name is in a layer below; for an overlay, also the relation. */
void *nj_meaning_below(const nj_loader *loader, nj_namespace space, const char *text, size_t length);

/* Leaves `*out` alone unless a layer below has the relation that is mentioned. */
NJ_MUST_USE nj_status nj_borrow_relation(nj_loader *loader, const nj_syntax *mention, nj_relation_info **out);

/* Before and after the statements of a layer are loaded. */
NJ_MUST_USE nj_status nj_check_layer_syntax(const nj_loader *loader, const nj_syntax *statements);
NJ_MUST_USE nj_status nj_check_layer_meaning(const nj_loader *loader);

#endif
