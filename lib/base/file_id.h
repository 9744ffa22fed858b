/*
 * What a file is known by, whatever its name. The device number is left out, as it differs between the nodes that
 * mount one file server. An inode number is used again after a deletion, so a stamp goes with it.
 */
#pragma once

#include <sys/types.h>

#include "base/wire.h"

typedef struct {
    uint64_t inode;  /* 0 for no file */
    uint64_t birth;  /* 0 if the file system does not say */
    uint64_t handle; /* a hash of the file handle, which holds the inode's generation */
} FileId;

FileId file_id_of(int fd);
/* No file unless it has that type, such as S_IFREG, and no symlink leads to it. */
FileId file_id_at(const char *path, mode_t type);
bool same_id(FileId a, FileId b);

void put_file_id(Buf *out, FileId id);
FileId get_file_id(Reader *in);
