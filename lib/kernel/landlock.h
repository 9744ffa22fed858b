/* Landlock's system calls. The numbers are the kernel's, written here because older headers lack them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The first ABI version with each feature. */
enum { ABI_RENAMES = 2, ABI_TRUNCATE = 3, ABI_DEVICE_IOCTL = 5, ABI_SCOPES = 6, ABI_UNIX_PATHS = 9 };

enum {
    MAY_EXECUTE = 1 << 0,
    MAY_WRITE_FILE = 1 << 1,
    MAY_READ_FILE = 1 << 2,
    MAY_LIST = 1 << 3,
    MAY_MAKE_AND_REMOVE = 0x1ff << 4,
    MAY_REFER = 1 << 13,
    MAY_TRUNCATE = 1 << 14,
    MAY_IOCTL_DEVICE = 1 << 15,
    MAY_CONNECT = 1 << 16,
    MAY_SET_METADATA = 1 << 30, /* not a kernel right: the syscall supervisor enforces it */

    RIGHTS_TO_READ = MAY_EXECUTE | MAY_READ_FILE | MAY_LIST,
    RIGHTS_TO_WRITE =
        RIGHTS_TO_READ | MAY_WRITE_FILE | MAY_MAKE_AND_REMOVE | MAY_REFER | MAY_TRUNCATE | MAY_SET_METADATA,
    RIGHTS_TO_DEVICE = MAY_READ_FILE | MAY_WRITE_FILE | MAY_TRUNCATE | MAY_IOCTL_DEVICE,
    RIGHTS_OF_FILES = RIGHTS_TO_DEVICE | MAY_EXECUTE | MAY_CONNECT,
};

enum { SCOPE_ABSTRACT_SOCKETS = 1, SCOPE_SIGNALS = 2 };

/* 0 where there is no Landlock. */
int landlock_abi(void);
/* All the file rights that this ABI version supports. */
uint32_t landlock_rights(int abi);

/* -1 or false with errno. */
int landlock_ruleset(uint32_t handled, uint32_t scopes);
bool landlock_allow(int ruleset, int fd, uint32_t rights);
bool landlock_restrict(int ruleset);
