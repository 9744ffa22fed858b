/*
 * Through /proc/self/fd, a file or pipe can be opened again with any right that its owner has. So a file that was
 * opened for reading comes in through a read-only mount, and anything else one-way through a pipe of our own.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "launch/steps.h"
#include "state/places.h"

InheritedList inherit_list(void)
{
    InheritedList list = {0};
    const Descriptors all = open_descriptors();
    FOR_EACH (fd, &all) {
        const int flags = fcntl(*fd, F_GETFD);
        if (flags >= 0 && !(flags & FD_CLOEXEC))
            PUSH(&list, (Inherited){.number = *fd, .fd = *fd, .relay_end = -1});
    }
    free(all.items);
    reserve_standard_descriptors();
    return list;
}

/* Its name, if that still leads to it. */
static char *name_of(int fd, const struct stat *info)
{
    AUTO_FREE char *path = fd_path(fd);
    AUTO_CLOSE const int again = path && *path == '/' ? open_no_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0) : -1;
    struct stat named;
    return again >= 0 && fstat(again, &named) == 0 && same_file(info, &named) ? take_pointer(&path) : NULL;
}

/* Two numbers for one output, as after 2>&1, share a pipe and so keep their order. */
static void stand_in_pipe(const InheritedList *list, Inherited *item, const struct stat *info)
{
    struct stat other;
    for (const Inherited *earlier = list->items; earlier < item && !item->is_input; earlier++) {
        if (earlier->relay_end >= 0 && !earlier->is_input && fstat(earlier->number, &other) == 0 &&
            same_file(info, &other)) {
            if ((item->fd = fcntl(earlier->fd, F_DUPFD_CLOEXEC, 3)) < 0)
                die_errno("cannot pass descriptor %d", item->number);
            return;
        }
    }
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0 || (item->is_input && fcntl(ends[0], F_SETPIPE_SZ, 1) < 0))
        die_errno("cannot pass descriptor %d", item->number);
    item->fd = ends[!item->is_input];
    item->relay_end = ends[item->is_input];
}

static void narrow(const LaunchSpec *spec, const InheritedList *list, Inherited *item)
{
    struct stat info;
    const int flags = fcntl(item->number, F_GETFL);
    if (flags < 0 || fstat(item->number, &info) < 0)
        die_errno("cannot examine descriptor %d", item->number);
    if (S_ISDIR(info.st_mode) || S_ISBLK(info.st_mode) || (flags & O_PATH)) {
        warn("descriptor %d is a directory, a disk or a bare path, which would lead out of the jail; it is not passed",
             item->number);
        item->fd = -1;
        return;
    }
    if ((flags & O_ACCMODE) == O_RDWR || !(S_ISREG(info.st_mode) || S_ISFIFO(info.st_mode)))
        return;
    item->is_input = (flags & O_ACCMODE) == O_RDONLY;
    AUTO_FREE char *name = S_ISREG(info.st_mode) ? name_of(item->number, &info) : NULL;
    const bool grants_more = name && view_verdict(&spec->view, name).access == ACCESS_WRITE;
    if (grants_more || (name && item->is_input && info.st_uid != getuid() && access(name, W_OK) < 0))
        return;
    if (!name || !item->is_input || !spec->backend->can_remap) {
        stand_in_pipe(list, item, &info);
        return;
    }
    AUTO_FREE char *place = format("fd/%d", item->number);
    make_mount_point(spec->shape.shared_dir, place, false);
    item->mount = format(JAIL_RUN_DIR "/%s", place);
    item->file = take_pointer(&name);
}

void inherit_narrow(Launch *launch)
{
    FOR_EACH (item, &launch->inherited)
        narrow(launch->spec, &launch->inherited, item);
}

/* A command whose output was lost has not succeeded. */
void inherit_finish(Launch *launch)
{
    if (!relays_finish() && launch->status == 0)
        launch->status = W_EXITCODE(EXIT_OUR_FAILURE, 0);
}

bool inherit_send(const InheritedList *list, int control)
{
    FOR_EACH (item, list)
        if (item->fd >= 0 && !jail_send(control, JAIL_DESCRIPTOR, item->number, item->mount, &item->fd, 1))
            return false;
    return true;
}

/* With no copy left here, a reader sees the end of the output as soon as the command closes it. */
void inherit_hand_over(InheritedList *list)
{
    AUTO_CLOSE const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    FOR_EACH (item, list) {
        const int original = item->relay_end < 0 ? -1 : fcntl(item->number, F_DUPFD_CLOEXEC, 3);
        if (null < 0 || (item->relay_end >= 0 && original < 0))
            die_errno("cannot pass descriptor %d", item->number);
        if (item->relay_end >= 0 && item->is_input)
            relay_input(original, item->relay_end);
        else if (item->relay_end >= 0)
            relay_output(item->relay_end, original, item->number);
        if (item->fd >= 0 && item->fd != item->number)
            close(item->fd);
        if (item->number > STDERR_FILENO)
            close(item->number);
        else if (item->number != STDERR_FILENO && dup2(null, item->number) < 0)
            die_errno("cannot let go of descriptor %d", item->number);
    }
}
