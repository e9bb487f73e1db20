#include "base/machine.h"
#include "support/fixture.h"

#include <unistd.h>

#define GROUPS SOURCE_FOLDER "/groups"

static void the_least_limit_above_a_group_counts(void **state)
{
    (void)state;
    assert_int_equal(nj_control_group_bytes(GROUPS "/in-version-2", GROUPS), 2000);
    assert_int_equal(nj_control_group_bytes(GROUPS "/in-version-1", GROUPS), 3000);
    assert_int_equal(nj_control_group_bytes(GROUPS "/in-version-2", GROUPS "/absent"), UINT64_MAX);
    assert_int_equal(nj_control_group_bytes(GROUPS "/absent", GROUPS), UINT64_MAX);
}

static void the_usual_limit_leaves_room(void **state)
{
    (void)state;
    const uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    assert_in_range(nj_usual_memory_limit(), 1, machine / 10 * 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_least_limit_above_a_group_counts),
                                       cmocka_unit_test(the_usual_limit_leaves_room)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
