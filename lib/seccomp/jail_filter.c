#include "seccomp/jail_filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/cache.h"
#include "base/files.h"
#include "base/system.h"
#include "base/wire.h"
#include "config/keys.h"
#include "seccomp/mark.h"
#include "seccomp/needs_filter.h"

enum { FILTER_SIZE_MAX = 1024 * 1024 };

#define NEW_NAMESPACE                                                                                                  \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET)
#define NEW_TIME_NAMESPACE 0x80

typedef enum { LIST_STRICT, LIST_TIGHT, LIST_HPC, LIST_NESTING, LIST_SLINGSHOT, LIST_REFUSED, LIST_COUNT } ListId;
static const char *const list_names[LIST_COUNT] = {"strict", "tight", "hpc", "nesting", "slingshot", "refused"};

static void check(int result)
{
    if (result < 0)
        die("cannot build the seccomp filter: %s; check that libseccomp is 2.4 or newer", strerror(-result));
}

static scmp_filter_ctx new_filter(uint32_t otherwise, bool with_32_bits)
{
    scmp_filter_ctx filter = seccomp_init(otherwise);
    check(filter ? seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)) : -ENOMEM);
    if (with_32_bits)
        check(seccomp_arch_add(filter, seccomp_arch_native() == SCMP_ARCH_X86_64 ? SCMP_ARCH_X86 : SCMP_ARCH_ARM));
    return filter;
}

static void export_filter(scmp_filter_ctx filter, Buf *out)
{
    AUTO_CLOSE const int file = memory_file("", 0);
    check(seccomp_export_bpf(filter, file));
    seccomp_release(filter);
    check(read_back(file, FILTER_SIZE_MAX, out) ? 0 : -errno);
}

/*
 * These rules are a separate filter, because libseccomp cannot allow a call except for certain arguments. Only the low
 * 32 bits of an argument are compared, as the kernel ignores the rest.
 */
static void add_exceptions(FilterShape shape, Buf *out)
{
    scmp_filter_ctx filter = new_filter(SCMP_ACT_ALLOW, true);
    check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
                           SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCSTI)));
    check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
                           SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCLINUX)));
    check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(JAIL_MARK_ANSWER), SCMP_SYS(ioctl), 1,
                           SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, JAIL_MARK_REQUEST)));
    /*
     * AF_VSOCK reaches a virtual machine's host regardless of network namespaces. The 32-bit socketcall passes the
     * family in memory, which a filter cannot read, so libseccomp refuses every socket that is made with it.
     */
    if (!shape.open_network)
        check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EAFNOSUPPORT), SCMP_SYS(socket), 1,
                               SCMP_A0(SCMP_CMP_MASKED_EQ, UINT32_MAX, AF_VSOCK)));
    export_filter(filter, out);
}

/* Unless it only watches, this filter refuses all 32-bit calls, because their arguments are laid out differently. */
static void add_needs(unsigned needs, Buf *out)
{
    scmp_filter_ctx filter = new_filter(SCMP_ACT_ALLOW, !(needs & ~NEEDS_THAT_ONLY_WATCH));
    check(needs_add_rules(filter, needs));
    AUTO_BUF Buf program = {0};
    export_filter(filter, &program);
    put_bytes(out, program.data, program.size);
}

/* A name that this libseccomp does not know gets ENOSYS, like any unknown call. */
static void add_list(scmp_filter_ctx filter, const char *text, uint32_t action)
{
    AUTO_STRINGS Strings lines = split(text, "\n");
    FOR_EACH (line, &lines) {
        AUTO_STRINGS Strings names = split(**line == '#' ? "" : *line, " \t");
        FOR_EACH (name, &names) {
            const int number = seccomp_syscall_resolve_name(*name);
            if (number != __NR_SCMP_ERROR)
                check(seccomp_rule_add(filter, action, number, 0));
        }
    }
}

/*
 * clone3 passes its flags in memory, which a filter cannot read. Without nesting it gets ENOSYS, and libc falls back to
 * clone.
 */
static void add_cloning(scmp_filter_ctx filter, bool nesting)
{
    if (nesting) {
        add_list(filter, "clone clone3 unshare", SCMP_ACT_ALLOW);
        return;
    }
    const struct {
        int call;
        uint64_t refused;
    } calls[] = {{SCMP_SYS(clone), NEW_NAMESPACE}, {SCMP_SYS(unshare), NEW_NAMESPACE | NEW_TIME_NAMESPACE}};
    for (size_t i = 0; i < COUNT(calls); i++) {
        check(seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i].call, 1,
                               SCMP_A0(SCMP_CMP_MASKED_EQ, calls[i].refused, 0)));
        for (uint64_t flag = 1; flag <= calls[i].refused; flag <<= 1)
            if (flag & calls[i].refused)
                check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), calls[i].call, 1,
                                       SCMP_A0(SCMP_CMP_MASKED_EQ, flag, flag)));
    }
}

static void add_allowlist(FilterShape shape, const Strings *lists, Buf *out)
{
    const bool allowed[LIST_COUNT] = {[LIST_STRICT] = true,
                                      [LIST_TIGHT] = shape.level <= SECCOMP_LEVEL_TIGHT,
                                      [LIST_HPC] = shape.level == SECCOMP_LEVEL_HPC,
                                      [LIST_NESTING] = shape.nesting,
                                      [LIST_SLINGSHOT] = shape.slingshot && shape.level == SECCOMP_LEVEL_HPC};
    scmp_filter_ctx filter = new_filter(SCMP_ACT_ERRNO(ENOSYS), allowed[LIST_HPC]);
#if SCMP_VER_MAJOR > 2 || SCMP_VER_MINOR >= 5
    check(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2));
#endif
    for (ListId id = 0; id < LIST_COUNT; id++) {
        /* Disallowed calls of the `tight` list get ENOSYS, because programs fall back on that but give up on EPERM. */
        if (allowed[id] || id != LIST_TIGHT)
            add_list(filter, lists->items[id], allowed[id] ? SCMP_ACT_ALLOW : SCMP_ACT_ERRNO(EPERM));
    }
    add_cloning(filter, shape.nesting);
    export_filter(filter, out);
}

/*
 * Loading a filter is slow, so two are joined into one: each "allow" becomes a jump to the program that is appended
 * next.
 */
static void fall_through(Buf *program)
{
    struct sock_filter *steps = (struct sock_filter *)program->data;
    const uint32_t count = (uint32_t)(program->size / sizeof *steps);
    for (uint32_t i = 0; i < count; i++)
        if (steps[i].code == (BPF_RET | BPF_K) && steps[i].k == SCMP_ACT_ALLOW)
            steps[i] = (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, count - i - 1);
}

static Strings read_lists(void)
{
    Strings lists = {0};
    for (ListId id = 0; id < LIST_COUNT; id++) {
        AUTO_FREE char *relative = format("profiles/seccomp/%s.list", list_names[id]);
        char *text = shipped_text(relative);
        strings_take(&lists, text);
    }
    return lists;
}

void seccomp_filters(FilterShape shape, const char *cache_dir, Buf *out)
{
    AUTO_STRINGS Strings lists = read_lists();
    const unsigned choices[] = {(unsigned)shape.level, shape.nesting, shape.open_network, shape.slingshot, shape.needs};
    uint64_t key = hash_bytes(HASH_START ^ shape.maker, choices, sizeof choices);
    key = hash_bytes(key, seccomp_version(), sizeof *seccomp_version());
    FOR_EACH (list, &lists)
        key = hash_text(key, *list);
    AUTO_FREE char *cache = cache_dir ? cache_path(cache_dir, "seccomp", key) : NULL;
    if (cache && cache_read(cache, 0, out))
        return;
    if (shape.needs)
        add_needs(shape.needs, out);
    AUTO_BUF Buf program = {0};
    add_exceptions(shape, &program);
    if (shape.level != SECCOMP_LEVEL_OFF) {
        fall_through(&program);
        add_allowlist(shape, &lists, &program);
    }
    put_bytes(out, program.data, program.size);
    if (cache)
        cache_write(cache, 0, out);
}
