/* Decides where the jail may connect and send: to its own servers, to the gate, and to sockets that were granted. */
#include <fcntl.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/descendants.h"
#include "base/files.h"
#include "kernel/landlock.h"
#include "net/diag.h"
#include "state/places.h"
#include "supervisor.h"

static void remove_sockets_of(pid_t pid, Inodes *wanted)
{
    AUTO_FREE char *path = format("/proc/%d/fd", pid);
    AUTO_CLOSEDIR DIR *dir = opendir(path);
    for (const struct dirent *entry; dir && wanted->count && (entry = next_entry(dir));) {
        AUTO_FREE char *target = read_link(dirfd(dir), entry->d_name);
        const unsigned long inode =
            target && starts_with(target, "socket:[") ? strtoul(target + strlen("socket:["), NULL, 10) : 0;
        for (size_t i = wanted->count; inode && i--;)
            if (wanted->items[i] == inode)
                wanted->items[i] = wanted->items[--wanted->count];
    }
}

/* Returns 0 if the jail's own processes hold all these server sockets, and otherwise -errno. Frees the list. */
static long require_own(const Syscall *call, bool listed, Inodes *servers, int otherwise)
{
    const bool any = servers->count;
    const Pids jail = !listed || !any                   ? (Pids){0}
                      : call->spec->pids == PIDS_SHARED ? descendants(NULL)
                                                        : other_processes();
    FOR_EACH (pid, &jail)
        remove_sockets_of(*pid, servers);
    free(jail.items);
    free(servers->items);
    return !listed || servers->count ? -otherwise : any ? 0 : -ECONNREFUSED;
}

/* On btrfs, stat reports a device number for each subvolume, but sock_diag uses the mount's device number. */
static dev_t device_of_mount(int fd, dev_t otherwise)
{
    AUTO_FREE char *path = format("/proc/self/fdinfo/%d", fd);
    AUTO_FREE char *details = read_text(AT_FDCWD, path);
    const char *id = details ? strstr(details, "mnt_id:") : NULL;
    AUTO_FREE char *table = id ? read_text(AT_FDCWD, "/proc/self/mountinfo") : NULL;
    AUTO_STRINGS Strings lines = split(table, "\n");
    FOR_EACH (line, &lines) {
        AUTO_STRINGS Strings fields = split(*line, " :");
        if (id && fields.count > 3 && strtol(fields.items[0], NULL, 10) == strtol(id + strlen("mnt_id:"), NULL, 10))
            return makedev(strtoul(fields.items[2], NULL, 10), strtoul(fields.items[3], NULL, 10));
    }
    return otherwise;
}

static long vet_file(const Syscall *call, const char *path, Destination *to)
{
    struct stat info;
    Inodes servers = {0};
    if ((to->file = caller_open(call, AT_FDCWD, path, true)) < 0 || fstat(to->file, &info) < 0)
        return -errno;
    struct sockaddr_un *address = (struct sockaddr_un *)&to->address;
    AUTO_FREE char *pinned = fd_link(to->file);
    memcpy(address->sun_path, pinned, strlen(pinned) + 1);
    to->size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(pinned) + 1);
    if (rights_to(call, to->file) & MAY_CONNECT)
        return 0;
    info.st_dev = device_of_mount(to->file, info.st_dev);
    return require_own(call, diag_servers_at_file(&info, &servers), &servers, EACCES);
}

static long vet_unix(const Syscall *call, Destination *to)
{
    const struct sockaddr_un *address = (const struct sockaddr_un *)&to->address;
    const size_t start = offsetof(struct sockaddr_un, sun_path);
    Inodes servers = {0};
    if (to->size <= start || to->size > sizeof *address || address->sun_family != AF_UNIX)
        return -EINVAL;
    if (!*address->sun_path)
        return require_own(call, diag_servers_at_name(address->sun_path, to->size - start, &servers), &servers, EPERM);
    AUTO_FREE char *path = xstrndup(address->sun_path, to->size - start);
    return vet_file(call, *call->spec->nscd_socket && equal(path, NSCD_SOCKET) ? call->spec->nscd_socket : path, to);
}

/*
 * Binds the socket to the loopback device. Undoing that needs privileges, so the jail cannot later send from this
 * socket to another host.
 */
static bool tie_to_loopback(int socket)
{
    char device[IF_NAMESIZE] = "";
    return (getsockopt(socket, SOL_SOCKET, SO_BINDTODEVICE, device, &(socklen_t){sizeof device}) == 0 &&
            equal(device, "lo")) ||
           setsockopt(socket, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof "lo") == 0;
}

static long vet_internet(const Syscall *call, int socket, Destination *to)
{
    SocketAddress *address = (SocketAddress *)&to->address;
    Inodes servers = {0};
    if ((address->any.sa_family != AF_INET && address->any.sa_family != AF_INET6) ||
        !address_is_loopback(socket_address_host(address)))
        return -ENETUNREACH;
    if (!tie_to_loopback(socket))
        return -errno;
    FOR_EACH (listener, &call->spec->listeners) {
        if (listener->port == socket_address_port(address) &&
            address_equal(socket_address_host(address), listener->ipv6 ? IPV6_LOOPBACK : IPV4_LOOPBACK)) {
            address->v4.sin_port = htons(listener->far_port);
            return 0;
        }
    }
    return require_own(call, diag_servers_at_port(socket_address_port(address), &servers), &servers, ECONNREFUSED);
}

static int family_of(int socket)
{
    int family;
    return getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family}) < 0 ? -1 : family;
}

static bool is_loopback_only(const Syscall *call, int family)
{
    return (family == AF_INET || family == AF_INET6) && call->spec->needs & NEED_PROXY;
}

/* This goes by the address, as sockets of other families fall back to TCP, and IPv4 may take AF_UNSPEC for its own. */
static bool is_closed(const Syscall *call, const Destination *to)
{
    const sa_family_t family = to->address.ss_family;
    const SocketAddress *address = (const SocketAddress *)&to->address;
    return (family == AF_INET || family == AF_INET6 || family == AF_UNSPEC) &&
           ports_have(&call->spec->closed, ntohs(address->v4.sin_port));
}

long vet_destination(const Syscall *call, int socket, uint64_t address, uint64_t size, Destination *to)
{
    *to = (Destination){.size = (socklen_t)size, .file = -1};
    if (to->size > sizeof to->address)
        return -EINVAL;
    const int family = family_of(socket);
    if (family < 0 || !caller_read(call, address, &to->address, to->size))
        return -errno;
    /* connect with AF_UNSPEC only disconnects the socket. */
    if (call->number == SYS_connect && to->address.ss_family == AF_UNSPEC)
        return 0;
    if (is_closed(call, to))
        return -ECONNREFUSED;
    return family == AF_UNIX ? vet_unix(call, to) : is_loopback_only(call, family) ? vet_internet(call, socket, to) : 0;
}

long supervise_connect(const Syscall *call)
{
    AUTO_CLOSE const int socket = caller_descriptor(call, call->arguments[0]);
    Destination to = {.file = -1};
    const long refusal =
        socket < 0 ? -errno : vet_destination(call, socket, call->arguments[1], call->arguments[2], &to);
    AUTO_CLOSE const int file = to.file;
    if (refusal)
        return refusal;
    AUTO_END_WAIT const bool is_interruptible = interruptible_wait_begin(socket);
    long result;
    do
        result = or_errno(connect(socket, (const struct sockaddr *)&to.address, to.size));
    while (result == -EINTR && caller_would_wait(call));
    return result;
}

long supervise_listen(const Syscall *call)
{
    AUTO_CLOSE const int socket = caller_descriptor(call, call->arguments[0]);
    if (socket < 0 || (is_loopback_only(call, family_of(socket)) && !tie_to_loopback(socket)))
        return -errno;
    return or_errno(listen(socket, (int)call->arguments[1]));
}
