/* What the front end accepts from the `inspect` helper, which may be compromised by its second answer. */
#include "made-up.h"
#include "survey/steps.h"

#define HOME MADE_UP_HOME
#define PROJECT MADE_UP_PROJECT
#define TREE                                                                                                           \
    HOME "/.git/HEAD " HOME "/.git/objects/ " HOME "/.ssh/ " HOME "/.bashrc " HOME "/.zshrc>p/zshrc " PROJECT          \
         "/.git/ " PROJECT "/zshrc /srv/main/.git/HEAD /srv/main/.git/objects/ /srv/link>main /srv/data/"

typedef enum { FIRST, SECOND } Stage;

static const struct {
    const char *title;
    Stage stage;
    FindingKind kind;
    Finding finding;
    bool is_accepted;
} cases[] = {
    {"the first stage can show a toolchain", FIRST, FINDING_TOOLCHAIN, {"/srv/data", "", 0}, true},
    {"the second cannot", SECOND, FINDING_TOOLCHAIN, {"/srv/data", "", 0}, false},
    {"the first can show the user's hooks", FIRST, FINDING_USERS_HOOKS, {"/srv/data", "", 0}, true},
    {"the second cannot", SECOND, FINDING_USERS_HOOKS, {"/srv/data", "", 0}, false},
    {"the first can copy a settings file", FIRST, FINDING_CLEANED_SEED, {HOME "/.bashrc", "x", 0}, true},
    {"the second cannot", SECOND, FINDING_CLEANED_SEED, {HOME "/.bashrc", "x", 0}, false},
    {"unless a jail could write that file", SECOND, FINDING_PLAIN_SEED, {HOME "/.zshrc", "x", 0}, true},
    {"a copy must name an entry that exists", FIRST, FINDING_PLAIN_SEED, {HOME "/.bashrc", "x", 9}, false},
    {"the second can hide a file", SECOND, FINDING_SECRET, {PROJECT "/.env", "", 0}, true},
    {"by an entry that exists", SECOND, FINDING_SECRET, {PROJECT "/.env", "", 1}, false},
    {"a path must be absolute", SECOND, FINDING_SECRET, {".env", "", 0}, false},
    {"the second can guard a file", SECOND, FINDING_GUARDED, {PROJECT "/.git/config", "", GUARDED_GIT}, true},
    {"but not as a kind that needs keys", SECOND, FINDING_GUARDED, {PROJECT "/a", "", GUARDED_JSON}, false},
    {"nor as no kind at all", SECOND, FINDING_GUARDED, {PROJECT "/a", "", GUARD_KIND_COUNT}, false},
    {"the project's own repository",
     SECOND,
     FINDING_REPOSITORY,
     {PROJECT "/.git", PROJECT "/.git", sizeof PROJECT - 1},
     true},
    {"a worktree's repository",
     SECOND,
     FINDING_REPOSITORY,
     {"/srv/main/.git", "/srv/main/.git/worktrees/p", sizeof PROJECT - 1},
     true},
    {"not a directory that is no repository",
     SECOND,
     FINDING_REPOSITORY,
     {HOME "/.ssh", HOME "/.ssh", sizeof PROJECT - 1},
     false},
    {"nor one behind a link",
     SECOND,
     FINDING_REPOSITORY,
     {"/srv/link/.git", "/srv/link/.git", sizeof PROJECT - 1},
     false},
    {"nor the one at home", SECOND, FINDING_REPOSITORY, {HOME "/.git", HOME "/.git", sizeof PROJECT - 1}, false},
    {"nor home as the work tree",
     SECOND,
     FINDING_REPOSITORY,
     {PROJECT "/.git", PROJECT "/.git", sizeof HOME - 1},
     false},
    {"nor an empty work tree", SECOND, FINDING_REPOSITORY, {PROJECT "/.git", PROJECT "/.git", 0}, false},
    {"an unknown kind is refused", SECOND, FINDING_KIND_COUNT, {"/a", "", 0}, false},
};

static bool accepts(const Buf *answer, size_t size, Stage stage)
{
    Survey survey = {.paths = made_up_paths(TREE)};
    strings_add(&survey.paths.tainted, PROJECT);
    return findings_accept(&survey, made_up_policy("", ""), reader_of(answer->data, size), stage == FIRST);
}

int main(void)
{
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_BUF Buf answer = {0};
        put_u32(&answer, cases[i].kind);
        put_text(&answer, cases[i].finding.subject);
        put_text(&answer, cases[i].finding.text);
        put_u32(&answer, cases[i].finding.number);
        /* An answer that is cut short is never accepted. */
        CHECK_ROW(cases[i].title, accepts(&answer, answer.size, cases[i].stage) == cases[i].is_accepted &&
                                      !accepts(&answer, answer.size - 1, cases[i].stage));
    }
    return tap_done();
}
