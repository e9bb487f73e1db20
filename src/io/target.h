/* Where the bytes of an output go. A file is written under a hidden name beside its own and renamed when it is whole;
 * a device, a pipe and the printer are written as they are. */
#ifndef NJ_IO_TARGET_H
#define NJ_IO_TARGET_H

#include "io/file.h"

#include <sys/stat.h>

typedef struct nj_target {
    const nj_file *file;
    int descriptor;
    bool is_nameless;                /* until it is whole */
    nj_text final_path, hidden_path; /* empty if there is nothing to rename */
} nj_target;

/* In these two, `old` is what is at the path now, or NULL. The check is of permissions and folders, and makes no file.
 */
bool nj_target_is_replaced(const nj_file *file, const struct stat *old);
NJ_MUST_USE nj_status nj_target_check(nj_ctx *cx, const nj_file *file, const struct stat *old);

/* Close the target whether or not this succeeds. */
NJ_MUST_USE nj_status nj_target_open(nj_ctx *cx, const nj_file *file, nj_target *target);
NJ_MUST_USE nj_status nj_target_write(nj_ctx *cx, const nj_target *target, const nj_text *bytes);

/* Keeps the file if `rc` is NJ_OK, and otherwise leaves what was there before. Returns the first failure. */
NJ_MUST_USE nj_status nj_target_close(nj_ctx *cx, nj_target *target, nj_status rc);

#endif
