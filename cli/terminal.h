/* Standard output, the progress line and Ctrl-C. There is one of each, so their state is static. */
#ifndef NJ_CLI_TERMINAL_H
#define NJ_CLI_TERMINAL_H

#include <natterjack.h>

/* Callbacks for the library, which keep clear of the progress line. A failed write stops the run. */
void terminal_print(void *unused, const char *text, size_t length);
void terminal_warn(void *unused, const nj_diagnostic *warning);

/* For the command's own output, likewise. */
__attribute__((format(printf, 1, 2))) void print(const char *format, ...);
void terminal_flush(void);

/* From now until `terminal_detach`, Ctrl-C, SIGTERM and SIGHUP interrupt the database. A second ends the process. */
void terminal_attach(nj_db *db);
void terminal_detach(void);

bool terminal_was_interrupted(void);

/* Forgets a Ctrl-C, so that the process goes on. False if there was none, or another signal came. */
bool terminal_recover(void);

/* While this is set, a signal interrupts no call, neither now nor later. */
void terminal_wait_for_user(bool is_waiting);

/* Between these, which nest, a run that takes over a second shows its progress if standard error is a terminal. */
void terminal_show_progress(void);
void terminal_hide_progress(void);

bool terminal_output_failed(void);

/* Flushes standard output and returns the exit status; after Ctrl-C it ends the process by that signal instead,
 * which tells a shell to stop its script too. */
int terminal_finish(bool succeeded);

#endif
