/* The system's fixed places, its mailers and its message bus. */
#include "base/system.h"

#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "state/places.h"
#include "survey/steps.h"

Strings stub_names(const char *helper)
{
    AUTO_FREE char *relative = format("stubs/%s.names", helper);
    AUTO_FREE char *text = shipped_text(relative);
    return split(text, "\n");
}

/* Exim and its like answer to many names. A link to a general program, such as BusyBox, must not cover that program. */
static void add_mailer(Survey *survey, const char *path)
{
    char *real = resolve_real(&survey->paths, path);
    if (real && !equal(path_name(real), "busybox") && !equal(path_name(real), "true") &&
        !equal(path_name(real), "false"))
        strings_take(&survey->system.mailers, real);
}

/* Nearly all of these names are absent, and this way of asking is the cheapest. */
static void find_mailers_in(Survey *survey, const char *dir)
{
    AUTO_CLOSE const int fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat info;
    FOR_EACH (name, &survey->system.mailer_names) {
        AUTO_FREE char *path = fd >= 0 && fstatat(fd, *name, &info, 0) == 0 ? path_join(dir, *name) : NULL;
        if (path)
            add_mailer(survey, path);
    }
}

static void survey_mail(Survey *survey)
{
    static const char *const dirs[] = {"/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin", "/var/qmail/bin"};
    static const char *const spools[] = {"/var/spool/postfix", "/var/spool/exim4", "/var/spool/exim",
                                         "/var/spool/mqueue-client", "/var/qmail/queue"};
    SystemSurvey *system = &survey->system;
    system->mail_stub = helper_path("mail-stub");
    system->mail_text = shipped_text("stubs/mail-stub.txt");
    system->mailer_names = stub_names("mail-stub");
    for (size_t i = 0; i < COUNT(dirs); i++)
        find_mailers_in(survey, dirs[i]);
    add_mailer(survey, "/usr/lib/sendmail");
    for (size_t i = 0; i < COUNT(spools); i++)
        if (path_own_type(&survey->paths, spools[i]))
            add_block(survey, &system->mail_spools, spools[i]);
}

static void survey_whole_host(Survey *survey)
{
    SystemSurvey *system = &survey->system;
    STRINGS_ADD(&system->host_extras, "/run/log/journal", "/run/systemd/system", "/run/udev/data", "/run/utmp",
                "/run/media");
    FOR_EACH (path, &system->host_extras)
        view_look_up(&survey->paths, *path);
    view_look_up(&survey->paths, "/");
    system->has_system_bus = survey->backend->can_remap && path_own_type(&survey->paths, SYSTEM_BUS);
    system->bus_proxy = system->has_system_bus ? find_program(survey, "xdg-dbus-proxy") : NULL;
}

static void read_login_profile(Survey *survey)
{
    AUTO_FREE char *text = survey->backend->can_remap ? read_unplanted(&survey->paths, LOGIN_PROFILE) : NULL;
    if (text && strstr(text, "PATH="))
        survey->system.profile = take_pointer(&text);
}

void survey_system(Survey *survey, const Policy *policy)
{
    /* The Plan has a rule for each of these, in some mode or other. */
    static const char *const places[] = {
        "/proc",       "/dev/shm",  "/tmp", "/var/tmp", "/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf",
        "/etc/passwd", "/etc/group"};
    for (size_t i = 0; i < COUNT(places); i++)
        view_look_up(&survey->paths, places[i]);
    AUTO_FREE char *session = session_dir(policy->user.uid);
    view_look_up(&survey->paths, session);
    survey->system.host_name = host_name();
    survey_host_name(survey);
    survey_owners(survey, policy);
    read_login_profile(survey);
    if (policy_choice(policy, KEY_NETWORK_MAIL_BLOCK) != MAIL_OFF)
        survey_mail(survey);
    if (policy_choice(policy, KEY_FILESYSTEM_MODE) == FILESYSTEM_BLACKLIST)
        survey_whole_host(survey);
    if (policy_text(policy, KEY_MEMORY_LIMIT) || policy_text(policy, KEY_CPU_LIMIT) ||
        policy_text(policy, KEY_SANDBOX_NPROC_LIMIT))
        survey->system.busctl = find_program(survey, "busctl");
}
