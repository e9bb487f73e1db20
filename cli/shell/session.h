/* What the parts of the shell share. A function here that returns false has shown why, and marked the session failed.
 */
#ifndef NJ_CLI_SHELL_SESSION_H
#define NJ_CLI_SHELL_SESSION_H

#include "arguments.h"
#include "shell/input.h"

typedef struct language language;

typedef struct watch {
    struct watch *next;
    struct session *session;
    uint64_t id;
    char relation[];
} watch;

typedef struct session {
    nj_db *db;
    const settings *given;
    nj_options options;
    char *path; /* of the database, and owned; NULL in memory */

    input *input;             /* the innermost that is being read */
    const language *language; /* of that */
    const statement *running; /* NULL between statements */
    size_t skipped_bytes;     /* of that statement, which come before the text that the library was given */

    watch *watches;
    double stopwatch_start;
    bool is_interactive; /* standard input is a terminal, and is being read */
    bool shows_tables;   /* rather than tab-separated rows */
    bool has_failed, has_quit;
    bool transaction_has_failed; /* where nobody could see that before typing .commit */
    bool owes_outputs;           /* an .output or .printsize was entered, and has not been written since */
} session;

/* Replaces the database with the one at `path`, or with NULL a new one in memory. A failure keeps the present one. */
bool session_open(session *s, const char *path);
void session_close(session *s);

/* Shows the library's error, unless `rc` is NJ_OK. */
bool session_check(session *s, nj_status rc);
bool session_report(session *s, nj_diagnostic error);

/* The option `warn`, with the session as its `user`. */
void session_warn(void *user, const nj_diagnostic *warning);

/* Shows an error at the running statement. `hint` may be NULL. */
__attribute__((format(printf, 4, 5))) bool session_fail(session *s, const char *code, const char *hint,
                                                        const char *format, ...);
bool session_fail_for_memory(session *s);
bool session_fail_to_read(session *s, const char *path); /* for the reason in errno */
bool session_fail_for_nul(session *s, const char *path);

/* Whether the library's last error has that code. */
bool session_failed_with(const session *s, const char *code);

/* The running statement from byte `skipped_bytes` on, which is what the library is about to be given. */
const char *session_pass_on(session *s, size_t skipped_bytes);

/* For the running statement's language and place. */
nj_rule_options session_rule_options(const session *s);

double seconds_now(void);

#endif
