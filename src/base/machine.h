/* What the machine allows this process. */
#ifndef NJ_BASE_MACHINE_H
#define NJ_BASE_MACHINE_H

#include <stdint.h>

/* The least memory limit of the control groups that the file `membership` names and of those above them, whose
 * hierarchies are in the folder `mount`. UINT64_MAX if there is none. Both versions of the interface are read. */
uint64_t nj_control_group_bytes(const char *membership, const char *mount);

#endif
