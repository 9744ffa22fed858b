/* The filter is assembled here without libseccomp, so that these helpers can be linked statically and start quickly. */
#include "seccomp/offline.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernel/landlock.h"
#include "seccomp/notify.h"

#ifdef __x86_64__
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#define OLD_READING_CALLS SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_poll,
#define OLD_WRITING_CALLS SYS_mkdir, SYS_rename, SYS_rmdir, SYS_unlink, SYS_chmod,
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#define OLD_READING_CALLS
#define OLD_WRITING_CALLS
#endif

enum { OPENAT2 = 437 };

// clang-format off
/* The helper replies with sendmsg. Its only socket is a connected stream, so sendmsg can reach nothing else. */
static const unsigned reading_calls[] = {
    OLD_READING_CALLS
    SYS_read, SYS_pread64, SYS_lseek, SYS_close, SYS_getdents64, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_faccessat,
    SYS_readlinkat, SYS_getcwd, SYS_write, SYS_sendmsg, SYS_recvmsg, SYS_ppoll, SYS_brk, SYS_mmap, SYS_mremap,
    SYS_munmap, SYS_madvise, SYS_futex, SYS_sysinfo, SYS_getrandom, SYS_clock_gettime, SYS_getuid, SYS_getpid,
    SYS_gettid, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_restart_syscall, SYS_exit, SYS_exit_group,
    SYS_name_to_handle_at};

/*
 * openat2 counts as a writing call because a filter cannot read its flags. Without it, open_no_links uses a slower
 * fallback.
 */
static const unsigned writing_calls[] = {
    OLD_WRITING_CALLS
    SYS_openat, OPENAT2, SYS_mkdirat, SYS_unlinkat, SYS_renameat, SYS_renameat2, SYS_symlinkat, SYS_fchmod,
    SYS_fchmodat, SYS_fsync, SYS_flock};
// clang-format on

static void add_step(Buf *program, struct sock_filter step)
{
    buf_add(program, &step, sizeof step);
}

static void load_word(Buf *program, size_t offset)
{
    add_step(program, (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)offset));
}

/* If the loaded word passes the test, `if_so` steps are skipped; otherwise `if_not` are. */
static void test_word(Buf *program, uint16_t test, uint32_t value, uint8_t if_so, uint8_t if_not)
{
    add_step(program, (struct sock_filter)BPF_JUMP(BPF_JMP | test | BPF_K, value, if_so, if_not));
}

static void give(Buf *program, uint32_t action)
{
    add_step(program, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action));
}

static void allow(Buf *program, const unsigned *calls, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        test_word(program, BPF_JEQ, calls[i], 0, 1);
        give(program, SECCOMP_RET_ALLOW);
    }
}

/* Allows the call unless the low half of that argument has one of the bits. */
static void allow_without(Buf *program, unsigned call, size_t argument, uint32_t bits)
{
    test_word(program, BPF_JEQ, call, 0, 4);
    load_word(program, offsetof(struct seccomp_data, args) + argument * sizeof(uint64_t));
    test_word(program, BPF_JSET, bits, 0, 1);
    give(program, SECCOMP_RET_ERRNO | EPERM);
    give(program, SECCOMP_RET_ALLOW);
}

/* Every other call fails with ENOSYS, on which libc falls back to an older one. */
static void load_filter(bool may_write)
{
    AUTO_BUF Buf program = {0};
    load_word(&program, offsetof(struct seccomp_data, arch));
    test_word(&program, BPF_JEQ, OWN_ARCHITECTURE, 1, 0);
    give(&program, SECCOMP_RET_ERRNO | ENOSYS);
    load_word(&program, offsetof(struct seccomp_data, nr));
    allow(&program, writing_calls, may_write ? COUNT(writing_calls) : 0);
    allow(&program, reading_calls, COUNT(reading_calls));
    allow_without(&program, SYS_openat, 2, O_ACCMODE | O_CREAT | O_TRUNC);
    /* This allows only the commands up to F_GETFL. A later one, F_SETOWN, could be used to signal another process. */
    allow_without(&program, SYS_fcntl, 1, ~(uint32_t)F_GETFL);
    give(&program, SECCOMP_RET_ERRNO | ENOSYS);
    if (filter_load(program.data, program.size, false) < 0)
        die_errno("a helper cannot confine itself with seccomp");
}

static void restrict_writes(const int *dirs, size_t count)
{
    const int abi = landlock_abi();
    const uint32_t rights = landlock_rights(abi) & (MAY_WRITE_FILE | MAY_MAKE_AND_REMOVE | MAY_REFER | MAY_TRUNCATE);
    AUTO_CLOSE const int ruleset = abi ? landlock_ruleset(rights, 0) : -1;
    bool is_ready = ruleset >= 0;
    for (size_t i = 0; i < count; i++) {
        is_ready = is_ready && landlock_allow(ruleset, dirs[i], rights);
        close_at_exit(&dirs[i]);
    }
    /*
     * E2BIG means that enclosing sandboxes use all of Landlock's layers. Only seccomp applies then, as on an old
     * kernel.
     */
    if (abi && !(is_ready && (landlock_restrict(ruleset) || errno == E2BIG)))
        die_errno("a helper cannot confine itself with Landlock");
}

void limit_writes(const int *dirs, size_t count)
{
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        die_errno("a helper cannot give up new privileges");
    restrict_writes(dirs, count);
}

static void confine(bool may_write, const int *dirs, size_t count)
{
    limit_writes(dirs, count);
    load_filter(may_write);
}

void confine_to_reading(void)
{
    confine(false, NULL, 0);
}

void confine_to_writing(const int *dirs, size_t count)
{
    confine(true, dirs, count);
}
