#include "base/file_id.h"

#include "base/files.h"

static uint64_t time_of(struct statx_timestamp time)
{
    return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Without handles, a file's time of change is the best stamp that a rename keeps. A directory then has none. */
static uint64_t handle_of(int fd, const struct statx *info)
{
    AUTO_FREE struct file_handle *handle = xmalloc(sizeof *handle + MAX_HANDLE_SZ);
    handle->handle_bytes = MAX_HANDLE_SZ;
    int mount;
    if (name_to_handle_at(fd, "", handle, &mount, AT_EMPTY_PATH) == 0)
        return hash_bytes(HASH_START, handle->f_handle, handle->handle_bytes);
    return S_ISDIR(info->stx_mode) ? 0 : time_of(info->stx_mtime);
}

static FileId identify(int fd, mode_t type)
{
    struct statx info;
    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO | STATX_MTIME | STATX_BTIME, &info) < 0 ||
        (type && (info.stx_mode & S_IFMT) != type))
        return (FileId){0};
    return (FileId){info.stx_ino, info.stx_mask & STATX_BTIME ? time_of(info.stx_btime) : 0, handle_of(fd, &info)};
}

FileId file_id_of(int fd)
{
    return identify(fd, 0);
}

FileId file_id_at(const char *path, mode_t type)
{
    AUTO_CLOSE const int fd = open_no_links(AT_FDCWD, path, O_PATH, 0);
    return identify(fd, type);
}

/* One node's kernel may report birth times, and another's not. */
bool same_id(FileId a, FileId b)
{
    return a.inode && a.inode == b.inode && (a.birth && b.birth ? a.birth == b.birth : a.handle == b.handle);
}

void put_file_id(Buf *out, FileId id)
{
    put_u64(out, id.inode);
    put_u64(out, id.birth);
    put_u64(out, id.handle);
}

FileId get_file_id(Reader *in)
{
    FileId id = {.inode = get_u64(in)};
    id.birth = get_u64(in);
    id.handle = get_u64(in);
    return id;
}
