/* Program text that is ready to be read is gathered and added in one call, so that it is planned and computed once and
 * its statements may come in any order. */
#include "shell/reader.h"

#include "shell/commands.h"
#include "shell/completion.h"
#include "shell/language.h"
#include "terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

enum { MAX_GATHERED_BYTES = 1 << 21, MAX_SCRIPT_DEPTH = 100 };
static const double PATIENCE_SECONDS = 0.1; /* so that a program is not cut wherever its pipe happens to run dry */

typedef struct reader {
    session *s;
    input in;
    position gathered; /* where the program text that has been taken and not added begins */
    size_t gathered_bytes, gathered_count;
    double gathered_until; /* the time up to which more is waited for */
} reader;

/* What begins the text that is left. */
typedef struct piece {
    size_t length; /* 0 if it needs more lines */
    bool is_blank, is_program;
    const command *command;
    const language *language;
} piece;

static bool is_stopped(const session *s)
{
    return s->has_quit || terminal_was_interrupted() || terminal_output_failed();
}

static piece next_piece(const reader *r)
{
    session *s = r->s;
    char *text = input_text(&r->in);
    piece p = {.length = strspn(text, SPACES), .is_blank = true, .language = s->language};
    if (p.length) return p;
    p.length = s->language->comment_length(text);
    p.command = p.length ? NULL : command_find(text);
    if (p.command) p.length = line_length(text);
    if (p.length == SIZE_MAX) return (piece){.length = r->in.has_ended ? strlen(text) : 0, .language = s->language};
    if (p.length) {
        p.is_blank = !p.command || !p.command->run;
        if (p.is_blank && *text != '/') memset(text, ' ', p.length); /* the library would not pass over it */
        return p;
    }
    const language *usual = s->language;
    s->language = p.language = language_of_statement(text, usual);
    p.is_blank = false;
    p.is_program = p.language == usual && usual->is_program && usual->is_program(s, text);
    p.length = p.language->statement_length(s, text);
    if (!p.length && r->in.has_ended) p.length = strlen(text); /* for the library to say what it lacks */
    s->language = usual;
    return p;
}

/* Makes a stretch of the input the running statement, by ending the text there for a while. */
typedef struct turn {
    statement statement;
    const statement *outer;
    char *end, displaced;
} turn;

static void start_turn(reader *r, turn *t, position start, size_t length)
{
    char *lines = r->in.lines.bytes;
    *t = (turn){{lines + start.at, lines + start.line_start, input_name(&r->in), start.line},
                r->s->running,
                lines + start.at + length,
                0};
    t->displaced = *t->end;
    *t->end = '\0';
    r->s->running = &t->statement;
    r->s->skipped_bytes = 0;
    if (r->s->is_interactive) terminal_show_progress();
}

static void end_turn(reader *r, const turn *t)
{
    if (r->s->is_interactive) terminal_hide_progress();
    *t->end = t->displaced;
    r->s->running = t->outer;
    terminal_flush();
}

static void run_piece(reader *r, position start, const piece *p)
{
    session *s = r->s;
    turn t;
    start_turn(r, &t, start, p->length);
    if (p->command) {
        command_run(s, p->command);
    } else {
        const language *usual = s->language;
        s->language = p->language;
        p->language->run(s);
        s->language = usual;
    }
    end_turn(r, &t);
}

/* False if the text was refused, and one of its several statements may be all that is wrong. */
static bool add_together(reader *r)
{
    session *s = r->s;
    turn t;
    start_turn(r, &t, r->gathered, r->gathered_bytes);
    terminal_show_progress();
    const nj_status rc = datalog_add(s);
    terminal_hide_progress();
    bool is_settled = true;
    if (rc != NJ_OK) {
        const nj_diagnostic error = *nj_last_error(s->db);
        is_settled = r->gathered_count == 1 || rc == NJ_INTERRUPTED || rc == NJ_NOMEM || command_finds_aborted(s);
        if (is_settled) session_report(s, error);
    }
    end_turn(r, &t);
    return is_settled;
}

static void add_gathered(reader *r)
{
    if (r->gathered_count && !add_together(r)) {
        const position resumed = r->in.position;
        r->in.position = r->gathered;
        while (r->in.position.at < r->gathered.at + r->gathered_bytes && !is_stopped(r->s)) {
            const position start = r->in.position;
            const piece p = next_piece(r);
            input_take(&r->in, p.length);
            if (!p.is_blank) run_piece(r, start, &p);
        }
        r->in.position = resumed;
    }
    r->gathered_count = 0;
}

static void take_piece(reader *r, const piece *p)
{
    const position start = r->in.position;
    input_take(&r->in, p->length);
    if (p->is_blank) return;
    if (p->is_program && !r->s->watches) { /* a watch shows each statement's changes apart */
        if (!r->gathered_count++) {
            r->gathered = start;
            r->gathered_until = seconds_now() + PATIENCE_SECONDS;
        }
        r->gathered_bytes = r->in.position.at - r->gathered.at;
        if (r->gathered_bytes > MAX_GATHERED_BYTES) add_gathered(r);
        return;
    }
    add_gathered(r);
    if (!is_stopped(r->s)) run_piece(r, start, p);
}

static const char *prompt_of(const reader *r)
{
    if (*input_text(&r->in)) return "... ";
    editor_end_entry(r->in.editor);
    return nj_in_transaction(r->s->db) ? "nj* " : "nj> ";
}

static bool read_more(reader *r)
{
    session *s = r->s;
    if (r->gathered_count && !input_arrives(&r->in, r->gathered_until - seconds_now())) {
        add_gathered(r);
        return true;
    }
    if (r->in.editor && s->owes_outputs && !nj_in_transaction(s->db)) {
        run_write(s, (char *const[]){NULL});
        terminal_flush();
    }
    if (r->in.editor) terminal_wait_for_user(true);
    const int failure =
        input_read(&r->in, r->in.editor ? prompt_of(r) : NULL, r->gathered_count ? &r->gathered : &r->in.position);
    if (r->in.editor) terminal_wait_for_user(false);
    if (!failure || failure == EINTR) return true;
    add_gathered(r);
    errno = failure;
    return (failure == EILSEQ ? session_fail_for_nul : session_fail_to_read)(s, input_name(&r->in));
}

/* At a terminal, Ctrl-C abandons only what has been typed. */
static bool recovers(reader *r)
{
    if (!r->in.editor || r->s->has_quit || terminal_output_failed() || !terminal_recover()) return false;
    /* An interrupt that came after a call had ended would stop the next one. This one takes it, and cannot succeed. */
    if (nj_delete(r->s->db, "", NULL, 0) == NJ_OK) return false;
    input_take(&r->in, strlen(input_text(&r->in)));
    r->gathered_count = 0;
    return true;
}

static bool read_all(reader *r)
{
    session *s = r->s;
    r->in.position.line = 1;
    r->in.outer = s->input;
    r->in.team = s->given->rank_count > 1 ? s->options.team : NULL;
    r->in.rank = s->given->rank;
    s->input = &r->in;
    bool ok = buffer_reserve(&r->in.lines, 0) || session_fail_for_memory(s);
    while (ok && (!is_stopped(s) || recovers(r))) {
        const piece p = *input_text(&r->in) ? next_piece(r) : (piece){0};
        if (p.length) {
            take_piece(r, &p);
        } else if (!r->in.has_ended) {
            ok = read_more(r);
        } else {
            add_gathered(r);
            break;
        }
    }
    s->input = r->in.outer;
    input_clear(&r->in);
    return ok;
}

bool read_script(session *s, const char *path)
{
    unsigned depth = 0;
    for (const input *in = s->input; in; in = in->outer) depth++;
    if (depth == MAX_SCRIPT_DEPTH) {
        s->has_quit = !s->is_interactive; /* a script that runs itself twice would otherwise never end */
        return session_fail(s, "too-deep", NULL, "scripts run each other more than %d deep", MAX_SCRIPT_DEPTH);
    }
    reader r = {.s = s, .in = {.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC)}};
    if (r.in.descriptor < 0) return session_fail_to_read(s, path);
    const language *outer = s->language, *own = language_of_file(path);
    if (own) s->language = own;
    const bool ok = read_all(&r);
    s->language = outer;
    close(r.in.descriptor);
    return ok;
}

void read_standard_input(session *s)
{
    reader r = {.s = s, .in = {.descriptor = STDIN_FILENO}};
    s->is_interactive = s->given->rank_count < 2 && isatty(STDIN_FILENO);
    s->shows_tables = s->is_interactive && isatty(STDOUT_FILENO);
    if (s->is_interactive) {
        setlocale(LC_CTYPE, "");
        r.in.editor = editor_open(complete_in_session, s);
    }
    if (s->shows_tables) print("Natterjack %s. Type .help for help, and .quit to leave.\n", nj_library_version());
    read_all(&r);
    if (r.in.editor) editor_close(r.in.editor);
}
