#include "backend/start/firejail.h"

#include <fcntl.h>
#include <string.h>

#include "backend/start/start.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"

void firejail_command(const char *firejail, Strings *argv)
{
    STRINGS_ADD(argv, firejail, "--quiet", "--keep-fd=all", "--caps.drop=all", "--nonewprivs");
}

const char *firejail_fix(const char *output)
{
    if (strstr(output, "invalid --"))
        return "install firejail 0.9.68 or newer";
    if (strstr(output, "not allowed to use"))
        return "ask your admin to add you to /etc/firejail/firejail.users";
    if (*output && outer_sandbox_advice())
        return outer_sandbox_advice();
    return "ask your admin to install the firejail package, setuid as it ships, or use --backend landlock";
}

static void expect_all(const BackendStart *start)
{
    JailSpec *spec = start->spec;
    backend_expect_namespace(spec, "pid");
    backend_expect_namespace(spec, "mnt");
    if (start->shape->has_private_ipc)
        backend_expect_namespace(spec, "ipc");
    FOR_EACH (check, &start->translation->checks) {
        const bool shown = check->rule && verdict_is_shown(check);
        const bool read_only = shown && !verdict_is_writable(check);
        /* firejail replaces some system directories by itself, so those are only checked to be read-only. */
        if (read_only && check->rule->automatic)
            PUSH(&spec->checks, (MountCheck){.path = check->path, .read_only = true});
        else if (exists(check->path))
            backend_expect_file(spec, check->path, shown, is_dir(check->path), read_only);
    }
}

static void start_firejail(BackendStart *start)
{
    const Buf *text = &start->translation->profile;
    AUTO_FREE char *profile = path_join(start->shape->run_dir, "firejail.profile");
    if (!replace_file(AT_FDCWD, profile, text->data, text->size, S_IRUSR | S_IWUSR))
        die_errno("cannot write %s", profile);
    expect_all(start);
    strings_take(&start->argv, helper_path("env-scrub"));
    STRINGS_ADD(&start->argv, "--set", FIREJAIL_VARIABLE, "--");
    firejail_command(start->shape->host->firejail, &start->argv);
    strings_take(&start->argv, format("--profile=%s", profile));
}

const Starter firejail_starter = {&firejail_backend, start_firejail, NULL, firejail_fix};
