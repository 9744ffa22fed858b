/* Files and directories. A false, NULL or -1 result leaves the cause in errno. Descriptors are close-on-exec. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/text.h"

bool write_all(int fd, const void *bytes, size_t size);
/* To standard output; dies on failure. */
void print_out(const Buf *text);

/* Append to `out`. More than `max` bytes fails with EFBIG. */
bool read_all(int fd, size_t max, Buf *out);
/* The same from the file's start, as for a memory file that a program has written. */
bool read_back(int fd, size_t max, Buf *out);
/* Reads only regular files, so it never blocks on a FIFO. Other types fail with EISDIR or EINVAL. */
bool read_file(int dir_fd, const char *path, size_t max, Buf *out);
/* For small text files; the caller frees. */
char *read_text(int dir_fd, const char *path);

/* Readers see the old content or the new, never a part. */
bool replace_file(int dir_fd, const char *path, const void *bytes, size_t size, mode_t mode);

/* Copies from the current offset to the end. */
bool copy_bytes(int from, int to);

/* Copies a whole regular file into an empty one, and keeps its holes. */
bool copy_sparsely(int from, int to);

/* Makes `to` share all the blocks of `from`, where the file system can. */
bool clone_bytes(int from, int to);

/* A nameless file holding these bytes, at offset 0. Dies on failure. */
int memory_file(const void *bytes, size_t size);

/* Opens `path` below `dir_fd` (or an absolute one from the root), following no symlink and no ".." on the way. */
int open_no_links(int dir_fd, const char *path, int flags, mode_t mode);

bool make_dirs(const char *path, mode_t mode);
/* Creates an absolute path with mode 0700, refusing symlinks. Returns the last directory, opened with O_PATH. */
int make_dirs_no_links(const char *path);

/* Follows no symlink, and adds permissions to directories that lack them. Succeeds if `name` does not exist. */
bool remove_tree(int dir_fd, const char *name);

/* Appends the sorted names, without "." and "..". */
bool list_dir(int dir_fd, const char *path, Strings *names);

#define OPEN_DIR (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* Takes over `fd`, also on failure. */
DIR *open_dir_stream(int fd);
/* Skips "." and "..". */
const struct dirent *next_entry(DIR *dir);

/* Makes a path absolute and tidy. It stays relative if the current directory was removed. The caller frees. */
char *absolute_path(const char *path);
char *read_link(int dir_fd, const char *path);
/* A path that leads to an open descriptor's file, for calls that take only paths. */
char *fd_link(int fd);
/* The name that the kernel has for an open descriptor. */
char *fd_path(int fd);
bool exists(const char *path);
bool is_dir(const char *path);
/* Whether the mode is that of a device, FIFO or socket. */
bool is_special(mode_t mode);
bool same_file(const struct stat *a, const struct stat *b);
