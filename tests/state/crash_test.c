/* Kills, power loss and failing disks. The linker routes the library's writes through the functions here. */
#include "api/database.h"
#include "state/databases.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { STEPS = 12, MOST_FILES = 64 };

/* What a disk is sure to hold: a file's bytes once it is synced, and a name once its folder is. */
static struct disk_model {
    bool is_watching;
    unsigned operations_left; /* until one fails or the process is killed; 0 for never */
    bool kills, stays_broken, has_failed;
    ino_t named, synced[MOST_FILES];
    file_bytes contents[MOST_FILES];
    size_t synced_count;
} disk;

static bool fails(void)
{
    if (!(disk.has_failed && disk.stays_broken) && (!disk.operations_left || --disk.operations_left)) return false;
    if (disk.kills) raise(SIGKILL);
    disk.has_failed = true;
    errno = EIO;
    return true;
}

static int note_sync(int descriptor)
{
    struct stat status;
    if (fails() || fstat(descriptor, &status)) return -1;
    if (!disk.is_watching) return 0;
    if (S_ISDIR(status.st_mode)) {
        disk.named = stat("db", &status) ? 0 : status.st_ino;
        return 0;
    }
    size_t at = 0;
    while (at < disk.synced_count && disk.synced[at] != status.st_ino) at++;
    assert_in_range(at, 0, MOST_FILES - 1);
    disk.synced_count += at == disk.synced_count;
    disk.synced[at] = status.st_ino;
    file_bytes *file = &disk.contents[at];
    free(file->bytes);
    *file = (file_bytes){malloc((size_t)status.st_size), (size_t)status.st_size};
    return pread(descriptor, file->bytes, file->length, 0) == status.st_size ? 0 : -1;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names */
ssize_t __real_pwrite(int descriptor, const void *bytes, size_t length, off_t at);
int __real_rename(const char *from, const char *to);
int __real_ftruncate(int descriptor, off_t length);

/* In parts, so that a fault can tear a write; but the header is within one sector. */
ssize_t __wrap_pwrite(int descriptor, const void *bytes, size_t length, off_t at)
{
    return fails() ? -1 : __real_pwrite(descriptor, bytes, length > 64 ? length * 3 / 4 : length, at);
}

int __wrap_rename(const char *from, const char *to)
{
    return fails() ? -1 : __real_rename(from, to);
}

int __wrap_ftruncate(int descriptor, off_t length)
{
    return fails() ? -1 : __real_ftruncate(descriptor, length);
}

int __wrap_fsync(int descriptor)
{
    return note_sync(descriptor);
}

int __wrap_fdatasync(int descriptor)
{
    return note_sync(descriptor);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void reset_disk(void)
{
    for (size_t i = 0; i < disk.synced_count; i++) free(disk.contents[i].bytes);
    disk = (struct disk_model){0};
}

/* The file opens with the steps that returned, and with `spare` perhaps one more, and can be written. */
static void expect_file(fixture *f, const char *path, unsigned steps, bool spare)
{
    nj_db *db = open_database(f, path, false);
    unsigned count = step_count(db);
    assert_in_range(count, steps, steps + spare);
    take_steps(db, count, count + 1);
    expect_steps(f, db, count + 1);
    nj_close(db);
}

static void power_loss_keeps_what_returned(void **state)
{
    disk.is_watching = true;
    nj_db *db = open_database(*state, "db", true);
    for (unsigned step = 0; step < 3 * STEPS; step++) {
        disk.is_watching = true;
        take_steps(db, step, step + 1);
        disk.is_watching = false;
        size_t at = 0;
        while (at < disk.synced_count && disk.synced[at] != disk.named) at++;
        assert_true(at < disk.synced_count);
        write_file("after", disk.contents[at].bytes, disk.contents[at].length);
        expect_file(*state, "after", step + 1, false);
    }
    nj_close(db);
    reset_disk();
}

/* Writes a byte for each step that returns. */
static _Noreturn void write_until_killed(unsigned step_limit, int report)
{
    nj_db *db = NULL;
    if (nj_open_file("db", &(nj_options){.thread_count = 1, .tiny_pieces = true}, &db)) _exit(1);
    for (unsigned step = step_count(db); step < step_limit; step++)
        if (take_step(db, step) || write(report, "", 1) != 1) _exit(1);
    nj_close(db);
    _exit(0);
}

/* Returns whether the writer was killed: by itself at that operation, or else by us after a pause. */
static bool run_writer(unsigned operation, long pause_nanoseconds, unsigned *steps)
{
    int ends[2], status = 0;
    char byte = 0;
    assert_int_equal(pipe(ends), 0);
    pid_t writer = fork();
    assert_true(writer >= 0);
    if (!writer) {
        disk = (struct disk_model){.operations_left = operation, .kills = true};
        write_until_killed(operation ? STEPS : UINT32_MAX, ends[1]);
    }
    close(ends[1]);
    if (!operation) {
        *steps += read(ends[0], &byte, 1) == 1;
        nanosleep(&(struct timespec){0, pause_nanoseconds}, NULL);
        kill(writer, SIGKILL);
    }
    while (read(ends[0], &byte, 1) == 1) ++*steps;
    close(ends[0]);
    assert_int_equal(waitpid(writer, &status, 0), writer);
    assert_true(WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : !WEXITSTATUS(status));
    return WIFSIGNALED(status);
}

static void a_kill_at_every_write_loses_nothing(void **state)
{
    for (unsigned operation = 1, killed = true; killed; operation++) {
        unsigned steps = 0;
        killed = run_writer(operation, 0, &steps);
        assert_true(killed || operation > 3 * STEPS);
        expect_file(*state, "db", steps, true);
        assert_int_equal(count_files(), 1);
        assert_int_equal(unlink("db"), 0);
    }
}

static void kills_at_random_moments_lose_nothing(void **state)
{
    unsigned steps = 0;
    for (unsigned round = 0; round < 12; round++) {
        assert_true(run_writer(0, (long)random_below(*state, 3000000), &steps));
        nj_db *db = open_database(*state, "db", false);
        assert_in_range(step_count(db), steps, steps + 1);
        expect_steps(*state, db, steps = step_count(db));
        nj_close(db);
    }
}

static void a_failed_write_changes_nothing(void **state)
{
    for (unsigned operation = 1, met_fault = true; met_fault; operation++) {
        nj_db *db = open_database(*state, "db", true);
        disk = (struct disk_model){.operations_left = operation, .stays_broken = operation % 3 == 0};
        unsigned steps = 0;
        nj_status rc = NJ_OK;
        while (steps < STEPS && (rc = take_step(db, steps)) == NJ_OK) steps++;
        if (rc != NJ_OK) expect_code(db, rc, "state-io");
        bool is_in_doubt = rc != NJ_OK && db->saved.disk.is_in_doubt;
        met_fault = disk.has_failed;
        reset_disk();
        expect_steps(*state, db, steps);
        copy_file("db", "after");
        expect_file(*state, "after", steps, is_in_doubt);
        if (is_in_doubt) expect_code(db, take_step(db, steps), "state-io");
        if (!db->saved.disk.is_in_doubt) take_steps(db, steps, steps + 1);
        nj_close(db);
        assert_int_equal(count_files(), 2);
        assert_int_equal(unlink("db"), 0);
    }
}

/* To a writer, the limit on a file's size is a full disk. */
static void a_full_disk_keeps_the_old_state(void **state)
{
    struct rlimit usual;
    struct stat status;
    nj_db *db = open_database(*state, "db", false);
    take_steps(db, 0, 4);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual) | stat("db", &status), 0);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)status.st_size + 10, usual.rlim_max});
    nj_status committed = take_step(db, 4);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max});
    nj_status folded = nj_save(db, NULL), copied = nj_save(db, "other");
    setrlimit(RLIMIT_FSIZE, &usual);
    expect_code(db, copied, "state-io");
    assert_int_equal(committed, NJ_IO);
    assert_int_equal(folded, NJ_IO);
    assert_int_equal(count_files(), 1);
    copy_file("db", "after");
    expect_file(*state, "after", 4, false);
    take_steps(db, 4, 5);
    nj_close(db);
    expect_file(*state, "db", 5, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(power_loss_keeps_what_returned),       FOLDER_TEST(a_kill_at_every_write_loses_nothing),
        FOLDER_TEST(kills_at_random_moments_lose_nothing), FOLDER_TEST(a_failed_write_changes_nothing),
        FOLDER_TEST(a_full_disk_keeps_the_old_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
