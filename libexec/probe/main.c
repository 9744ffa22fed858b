#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/start/bwrap.h"
#include "backend/start/firejail.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "kernel/landlock.h"
#include "kernel/namespaces.h"
#include "net/namespace.h"
#include "net/probe.h"
#include "probe.h"
#include "survey/host.h"
#include "survey/libraries.h"

static const char usage[] =
    "Usage: probe [--hurry] [bwrap|firejail|landlock [PROGRAM]]\n"
    "Tries that back end's program and the kernel's features for real, each with a time limit.\n"
    "Prints a line for each: name, yes or no, detail and fix, between tabs.\n";

#define INSIDE "--inside"
#define NETWORK_FIX "ask your admin to allow unprivileged network namespaces (the sysctl user.max_net_namespaces)"

/* The time limits are such that the user gets an answer within five seconds even if two back ends hang. */
enum { TRIAL_MS = 3000, HURRIED_MS = 1500 };
static int trial_ms = TRIAL_MS;

static void report(FactId id, bool works, const char *detail, const char *fix)
{
    AUTO_FREE char *line = trimmed(detail, strlen(detail));
    AUTO_FREE char *safe = escaped(line);
    printf("%s\t%s\t%s\t%s\n", fact_names[id], works ? "yes" : "no", safe, works ? "" : fix);
    if (fflush(stdout) != 0)
        die_errno("probe: cannot write");
}

/* Runs this program under the back end in `argv`, to check that it ends up in another PID namespace. */
static bool confines(Strings *argv, char *const *env, Buf *output)
{
    strings_take(argv, helper_path("probe"));
    strings_add(argv, INSIDE);
    AUTO_FREE char *ours = read_link(AT_FDCWD, "/proc/self/ns/pid");
    strings_add(argv, ours ? ours : "");
    const int status = run_captured(&(Spawn){.argv = argv->items, .env = env}, now_ms() + trial_ms, output);
    if (status == 0 && ends_with(output->data, "confined"))
        return true;
    const bool relayed = status > 0 && relayed_signal(status);
    AUTO_FREE char *ending = failure_text(relayed ? W_EXITCODE(0, relayed_signal(status)) : status);
    if (status < 0 || relayed || WIFSIGNALED(status))
        buf_format(output, "%s %s", relayed ? "in the jail, the helper probe" : argv->items[0], ending);
    else if (!output->size)
        buf_format(output, "%s did not confine its command", argv->items[0]);
    return false;
}

static int look_from_inside(const char *outer)
{
    AUTO_FREE char *inner = read_link(AT_FDCWD, "/proc/self/ns/pid");
    return inner && *outer && !equal(inner, outer) && fputs("confined", stdout) >= 0 ? 0 : 1;
}

static void report_working(FactId id, const char *program)
{
    AUTO_BUF Buf version = {0};
    (void)run_captured(&(Spawn){.argv = (char *const[]){(char *)program, (char *)"--version", NULL}},
                       now_ms() + trial_ms, &version);
    version.data[strcspn(version.data, "\n")] = '\0';
    report(id, true, version.data, "");
}

/* Binds only the directories that this program needs, because binding / would hang on any stalled mount. */
static void bind_what_we_need(Strings *argv)
{
    AUTO_STRINGS Strings dirs = {0};
    AUTO_STRINGS Strings libraries = own_libraries();
    STRINGS_ADD(&dirs, "/usr", "/lib", "/lib64", "/etc", "/opt", "/home/linuxbrew", "/nix", prefix_dir());
    FOR_EACH (dir, &dirs)
        if (exists(*dir))
            STRINGS_ADD(argv, "--ro-bind", *dir, *dir);
    FOR_EACH (library, &libraries)
        if (!within_any(*library, &dirs))
            STRINGS_ADD(argv, "--ro-bind", *library, *library);
}

static bool try_bwrap(const char *bwrap, BwrapShape shape, Buf *output)
{
    AUTO_STRINGS Strings argv = {0};
    strings_add(&argv, bwrap);
    bwrap_namespaces(shape, &argv);
    bind_what_we_need(&argv);
    STRINGS_ADD(&argv, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/run", "--remount-ro", "/", "--");
    return confines(&argv, NULL, output);
}

static bool probe_bwrap(const char *bwrap)
{
    AUTO_BUF Buf output = {0};
    if (!bwrap) {
        report(FACT_BWRAP, false, "bwrap was not found, or only where a jail could have written it",
               "install the bubblewrap package (apt, dnf or conda-forge), or name the binary with BWRAP");
        return false;
    }
    const bool works = try_bwrap(bwrap, (BwrapShape){.private_ipc = true}, &output);
    if (works)
        report_working(FACT_BWRAP, bwrap);
    else
        report(FACT_BWRAP, false, output.data, bwrap_fix(output.data));
    return works;
}

static void probe_bwrap_network(const char *bwrap)
{
    AUTO_BUF Buf output = {0};
    const bool works = bwrap && try_bwrap(bwrap, (BwrapShape){.private_network = true}, &output);
    report(FACT_BWRAP_NET, works,
           works   ? ""
           : bwrap ? output.data
                   : "it needs bwrap",
           bwrap ? bwrap_fix(output.data) : "fix bwrap first");
}

static bool try_own_mounts(const char *bwrap, Error *error)
{
    AUTO_BUF Buf output = {0};
    if (!user_namespace_enter(CLONE_NEWNS, error))
        return false;
    AUTO_CLOSE const int target = open("/dev", O_PATH | O_CLOEXEC);
    if (!try_bwrap(bwrap, (BwrapShape){.restore_ids = true}, &output))
        return fail(error, "%s", output.data);
    return mount_bind(prefix_dir(), target, BIND_READ_ONLY) ||
           fail(error, "cannot bind a directory: %s", strerror(errno));
}

/* Runs in a child, because a process cannot leave the namespaces that it has entered. */
static void probe_own_mounts(const char *bwrap)
{
    const pid_t pid = fork();
    if (pid > 0 && wait_for(pid) == 0)
        return;
    Error error = {"it needs bwrap"};
    const bool works = pid == 0 && bwrap && try_own_mounts(bwrap, &error);
    report(FACT_OWN_MOUNTS, works, works ? "" : error.text,
           "use Linux 5.12 or newer, where any program may make user namespaces");
    if (pid == 0)
        _exit(0);
}

static const char *network_advice(const Error *error)
{
    const char *outer = outer_sandbox_advice();
    if (outer)
        return outer;
    return strstr(error->text, "/proc/self/") ? APPARMOR_FIX : NETWORK_FIX;
}

/* This process stays in the new namespaces afterwards. */
static void probe_own_network(const char *bwrap)
{
    Error error = {"it needs bwrap"};
    AUTO_BUF Buf output = {0};
    const bool entered = bwrap && user_namespace_enter(CLONE_NEWNET, &error);
    const bool works = entered && try_bwrap(bwrap, (BwrapShape){.restore_ids = true}, &output);
    report(FACT_OWN_NETNS, works, works ? "" : entered ? output.data : error.text, network_advice(&error));
    const bool redirects = works && net_probe_nftables(&error);
    report(FACT_NFTABLES, redirects,
           redirects ? ""
           : works   ? error.text
                     : "it needs own-network",
           "ask your admin to load the modules nf_tables, nft_chain_nat and nft_redir");
}

static void probe_firejail(const char *firejail)
{
    AUTO_BUF Buf output = {0};
    AUTO_STRINGS Strings argv = {0};
    if (firejail) {
        firejail_command(firejail, &argv);
        /* By default it hides the other homes and /var/tmp, where we may be installed. */
        STRINGS_ADD(&argv, "--noprofile", "--net=none", "--allusers", "--keep-var-tmp");
    }
    if (firejail && confines(&argv, (char *const[]){(char *)FIREJAIL_VARIABLE, NULL}, &output))
        report_working(FACT_FIREJAIL, firejail);
    else
        report(FACT_FIREJAIL, false, firejail ? output.data : "firejail was not found",
               firejail_fix(firejail ? output.data : ""));
}

static void probe_kernel(void)
{
    /* With a NULL filter the call always fails. EFAULT shows that the kernel supports seccomp filters. */
    const bool filters = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) < 0 && errno == EFAULT;
    report(FACT_SECCOMP, filters, filters ? "" : "the kernel has no seccomp filters",
           "use a kernel built with CONFIG_SECCOMP_FILTER");
    AUTO_FREE char *abi = format("ABI %d", landlock_abi());
    report(FACT_LANDLOCK, landlock_abi() > 0, landlock_abi() ? abi : "the kernel has no Landlock",
           "use Linux 5.13 or newer, with landlock in its lsm= list");
    Error error;
    const bool supervises = try_supervisor(&error);
    report(FACT_SUPERVISOR, supervises, supervises ? "" : error.text,
           "use Linux 5.9 or newer, with the sysctl kernel.yama.ptrace_scope at 0 or 1");
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    if (argc == 3 && equal(argv[1], INSIDE))
        return look_from_inside(argv[2]);
    char **words = argv + 1;
    if (*words && equal(*words, "--hurry")) {
        trial_ms = HURRIED_MS;
        words++;
    }
    const char *backend = *words ? *words : "", *program = *words ? words[1] : NULL;
    const char *bwrap = probe_bwrap(equal(backend, "bwrap") ? program : NULL) ? program : NULL;
    probe_bwrap_network(bwrap);
    probe_own_mounts(bwrap);
    probe_own_network(bwrap);
    probe_firejail(equal(backend, "firejail") ? program : NULL);
    probe_kernel();
    return 0;
}
