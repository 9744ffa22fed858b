/* The mail block: a stub on PATH for every mailer, and over every one that is installed. */
#include <fcntl.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "plan/parts.h"
#include "state/places.h"

/* Exim and its like answer to many names; a link to a general program, such as BusyBox, must not take that with it. */
static void cover(Plan *plan, const char *path, const char *stub)
{
    AUTO_FREE char *real = exists(path) ? realpath(path, NULL) : NULL;
    if (real && !equal(path_name(real), "busybox") && !equal(path_name(real), "true") &&
        !equal(path_name(real), "false"))
        view_cover(&plan->view, real, stub, "NETWORK_MAIL_BLOCK");
}

static void cover_in(Plan *plan, const char *dir, const Strings *names, const char *stub)
{
    AUTO_CLOSE const int fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat info;
    FOR_EACH (name, names) {
        AUTO_FREE char *path = fd >= 0 && fstatat(fd, *name, &info, 0) == 0 ? path_join(dir, *name) : NULL;
        if (path)
            cover(plan, path, stub);
    }
}

void plan_mail(Plan *plan)
{
    static const char *const homes[] = {"/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin", "/var/qmail/bin"};
    static const char *const spools[] = {"/var/spool/postfix", "/var/spool/exim4", "/var/spool/exim",
                                         "/var/spool/mqueue-client", "/var/qmail/queue"};
    const int block = policy_choice(plan->policy, KEY_NETWORK_MAIL_BLOCK);
    const bool open = plan->network.asked == NETWORK_OPEN && plan->network.mode == NETWORK_OPEN;
    plan->mail_blocked = block == MAIL_ON || (block == MAIL_AUTO && !open);
    if (!plan->mail_blocked)
        return;
    AUTO_FREE char *stub = helper_path("mail-stub");
    AUTO_FREE char *text = shipped_text("stubs/mail-stub.txt");
    view_file(&plan->view, JAIL_MAIL_TEXT, text, "NETWORK_MAIL_BLOCK");
    AUTO_STRINGS Strings names = stub_names("mail-stub");
    FOR_EACH (name, &names)
        plan_add_stub(plan, *name, "mail-stub");
    for (size_t i = 0; i < COUNT(homes); i++)
        cover_in(plan, homes[i], &names, stub);
    cover(plan, "/usr/lib/sendmail", stub);
    for (size_t i = 0; i < COUNT(spools); i++)
        if (exists(spools[i]))
            view_rule(&plan->view, RULE_HIDE, spools[i], "NETWORK_MAIL_BLOCK");
}
