/*
 * Reads, for the Survey, every file whose content a jail could have chosen. It confines itself first, so that a bug in
 * a parser does not hand a jail the front end's keys or rights. survey/findings.h describes the two stages.
 */
#include <stdarg.h>
#include <stdio.h>

#include "base/helper.h"
#include "inspect.h"
#include "policy/subset.h"
#include "seccomp/offline.h"

static const char usage[] = "Usage: inspect\n"
                            "Started by agent-sandbox, with a request on standard input. Looks for the project's\n"
                            "repository and secrets, and reads the settings that a launch depends on.\n";

void report(Inspection *self, FindingKind kind, const char *subject, const char *text, size_t number)
{
    put_u32(&self->answer, kind);
    put_text(&self->answer, subject);
    put_text(&self->answer, text);
    put_u32(&self->answer, (uint32_t)number);
}

void report_warning(Inspection *self, const char *pattern, ...)
{
    Error message;
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(message.text, sizeof message.text, pattern, arguments);
    va_end(arguments);
    report(self, FINDING_WARNING, "", message.text, 0);
}

static Inspection read_request(Reader *in)
{
    Inspection self = {.policy = policy_get_subset(in), .paths = host_path_map()};
    self.is_first_launch = get_u32(in);
    for (InspectInput input = 0; input < INPUT_COUNT; input++)
        self.input[input] = get_strings(in);
    self.scan_request = get_scan_request(in);
    if (!reader_done(in))
        die("inspect: the request is damaged");
    self.paths.tainted = self.input[INPUT_TAINTED];
    self.paths.tainted_for_now = self.input[INPUT_TAINTED_FOR_NOW];
    self.paths.own_links = self.input[INPUT_OWN_LINKS];
    self.home = resolve_path(&self.paths, self.policy->user.home);
    return self;
}

static void inspect_for_launch(Reader *in)
{
    Inspection self = read_request(in);
    find_top(&self);
    read_users_git_config(&self);
    follow_toolchains(&self);
    follow_system_links(&self);
    follow_modulefiles(&self);
    follow_sites_commands(&self);
    read_seeds(&self);
    find_authorities(&self);
    helper_reply(&self.answer);

    self.is_second_stage = true;
    inspect_repository(&self);
    scan_for_secrets(&self);
    inspect_nested_repositories(&self);
    inspect_settings(&self);
    follow_pointers(&self);
    helper_reply(&self.answer);
}

static void locate_repository(Reader *in)
{
    const Repository found = repository_around(get_text(in));
    AUTO_BUF Buf answer = {0};
    put_text(&answer, found.top ? found.top : "");
    put_text(&answer, found.top ? found.common_dir : "");
    helper_reply(&answer);
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    confine_to_reading();
    Reader in = helper_request();
    static void (*const handlers[])(Reader *) = {[INSPECT_FOR_LAUNCH] = inspect_for_launch,
                                                 [INSPECT_REPOSITORY] = locate_repository,
                                                 [INSPECT_LOCATE] = locate_secrets,
                                                 [INSPECT_REST] = scan_the_rest,
                                                 [INSPECT_COMMANDS] = list_commands};
    const uint32_t kind = get_u32(&in);
    if (kind >= COUNT(handlers))
        die("inspect: the request is damaged");
    handlers[kind](&in);
    return 0;
}
