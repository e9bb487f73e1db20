/* Prepares and runs the queries of either language. */
#include "api/datalog/rulebook.h"
#include "api/sql/sql.h"
#include "sql/syntax.h"

nj_status nj_prepare(nj_db *db, nj_language language, const char *text, nj_query **out)
{
    *out = NULL;
    /* SQL is only parsed here, so that ROLLBACK can be prepared in a transaction that has failed. */
    NJ_TRY(language == NJ_SQL ? nj_db_enter(db) : nj_db_begin_read(db));
    nj_status rc = language == NJ_SQL ? nj_sql_prepare(db, text, out) : nj_datalog_prepare(db, language, text, out);
    if (rc == NJ_OK) nj_db_hold((*out)->db = db);
    if ((rc = nj_db_end_read(db, rc)) == NJ_OK) return NJ_OK;
    nj_close_query(*out); /* if the failure is another rank's */
    *out = NULL;
    return rc;
}

nj_status nj_run_query(nj_query *query, const nj_datum *parameters, unsigned parameter_count, nj_cursor **out)
{
    nj_db *db = query->db;
    *out = NULL;
    if (query->control) return query->control(db);
    NJ_TRY(query->writes ? nj_db_begin_write(db) : nj_db_begin_read(db));
    nj_status rc = query->run(query, parameters, parameter_count, out);
    return nj_cursor_hand_over(query->writes ? nj_db_end_write(db, rc) : nj_db_end_read(db, rc), out);
}

int64_t nj_changed_row_count(const nj_query *query)
{
    return query->counts_rows ? (int64_t)query->changed_row_count : -1;
}

void nj_close_query(nj_query *query)
{
    if (!query) return;
    nj_db *db = query->db;
    query->free(query);
    nj_db_release(db);
}

nj_status nj_ask(nj_db *db, nj_language language, const char *text, const nj_datum *parameters,
                 unsigned parameter_count, nj_cursor **out)
{
    nj_query *query = NULL;
    *out = NULL;
    nj_status rc = nj_prepare(db, language, text, &query);
    if (query) rc = nj_run_query(query, parameters, parameter_count, out);
    nj_close_query(query);
    return rc;
}

size_t nj_statement_length(const char *text, nj_language language)
{
    return language == NJ_SQL ? nj_sql_statement_length(text)
                              : nj_first_statement_length(text, language == NJ_DATATOAD);
}
