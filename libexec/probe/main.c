#include <errno.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "backend/bwrap.h"
#include "base/files.h"
#include "base/system.h"
#include "host/host.h"
#include "host/landlock.h"
#include "net/namespace.h"
#include "net/probe.h"

static const char usage[] = "Usage: probe [BWRAP]\n"
                            "Tries that bubblewrap binary and the kernel's features for real, each with a time limit.\n"
                            "Prints a line for each: name, yes or no, detail and mend, between tabs.\n";

#define INSIDE "--inside"
#define NETWORK_MEND "ask your admin to allow unprivileged network namespaces (the sysctl user.max_net_namespaces)"

enum { TRIAL_MS = 4000 };

static void report(FactId id, bool works, const char *detail, const char *mend)
{
    AUTO_FREE char *line = trimmed(detail, strlen(detail));
    AUTO_FREE char *safe = escaped(line);
    printf("%s\t%s\t%s\t%s\n", fact_names[id], works ? "yes" : "no", safe, works ? "" : mend);
    if (fflush(stdout) != 0)
        die_errno("probe: cannot write");
}

/* Only what this program needs is bound: binding / would wait on every stalled mount. */
static bool try_bwrap(const char *bwrap, BwrapShape shape, Buf *output)
{
    static const char *const needed[] = {"/usr", "/lib", "/lib64", "/etc", "/opt", "/home/linuxbrew", "/nix"};
    AUTO_FREE char *self = helper_path("probe");
    AUTO_STRINGS Strings argv = {0};
    strings_add(&argv, bwrap);
    bwrap_namespaces(shape, &argv);
    for (size_t i = 0; i < COUNT(needed); i++)
        if (exists(needed[i]))
            STRINGS_ADD(&argv, "--ro-bind", needed[i], needed[i]);
    STRINGS_ADD(&argv, "--ro-bind", prefix_dir(), prefix_dir(), "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/run",
                "--remount-ro", "/", "--", self, INSIDE);
    const int status = run_captured(&(Spawn){.argv = argv.items}, now_ms() + TRIAL_MS, output);
    if (status == 0 && ends_with(output->data, "confined"))
        return true;
    if (status < 0)
        buf_format(output, "%s: %s", bwrap, errno == ETIMEDOUT ? "it did not answer in time" : strerror(errno));
    else if (!output->size)
        buf_format(output, "%s did not confine its command", bwrap);
    return false;
}

static bool probe_bwrap(const char *bwrap)
{
    AUTO_BUF Buf output = {0};
    AUTO_BUF Buf version = {0};
    if (!bwrap) {
        report(FACT_BWRAP, false, "bwrap was not found, or only where a jail could have written it",
               "install the bubblewrap package (apt, dnf or conda-forge), or name the binary with BWRAP");
        return false;
    }
    const bool works = try_bwrap(bwrap, (BwrapShape){.private_ipc = true}, &output);
    if (works && run_captured(&(Spawn){.argv = (char *const[]){(char *)bwrap, (char *)"--version", NULL}},
                              now_ms() + TRIAL_MS, &version) != 0)
        buf_text(&version, " (no version)");
    report(FACT_BWRAP, works, works ? version.data : output.data, bwrap_mend(output.data));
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
           bwrap ? bwrap_mend(output.data) : "mend bwrap first");
}

/* Last, as this process cannot leave the namespaces again. */
static void probe_own_network(const char *bwrap)
{
    Error error = {"it needs bwrap"};
    AUTO_BUF Buf output = {0};
    const bool entered = bwrap && net_namespace_enter(&error);
    const bool works = entered && try_bwrap(bwrap, (BwrapShape){.restore_ids = true}, &output);
    report(FACT_OWN_NETNS, works, works ? "" : entered ? output.data : error.text, NETWORK_MEND);
    const bool redirects = works && net_probe_nftables(&error);
    report(FACT_NFTABLES, redirects,
           redirects ? ""
           : works   ? error.text
                     : "it needs own-network",
           "ask your admin to load the modules nf_tables, nft_chain_nat and nft_redir");
}

static void probe_kernel(void)
{
    /* With no program the call can only fail, and how it fails tells whether filters exist. */
    const bool filters = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) < 0 && errno == EFAULT;
    report(FACT_SECCOMP, filters, filters ? "" : "the kernel has no seccomp filters",
           "use a kernel built with CONFIG_SECCOMP_FILTER");
    AUTO_FREE char *abi = format("ABI %d", landlock_abi());
    report(
        FACT_LANDLOCK, landlock_abi() >= LANDLOCK_ABI_SCOPES, abi,
        "before Linux 6.12, the jail can signal its caller's process group, and in open mode reach abstract sockets");
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    if (argc == 2 && equal(argv[1], INSIDE))
        return getpid() == 1 && fputs("confined", stdout) >= 0 ? 0 : 1;
    const char *bwrap = probe_bwrap(argv[1]) ? argv[1] : NULL;
    probe_bwrap_network(bwrap);
    probe_own_network(bwrap);
    probe_kernel();
    return 0;
}
